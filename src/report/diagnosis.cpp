#include "report/diagnosis.hpp"

#include <algorithm>
#include <array>

namespace tutti::report {

std::string_view name_of(Activity activity) {
  return std::array{"computing", "transferring", "waiting"}.at(static_cast<std::size_t>(activity));
}

std::vector<SiteTime> sorted_sites(const Diagnosis& diagnosis) {
  std::vector<SiteTime> sites = diagnosis.sites;
  std::ranges::sort(sites, {}, [](const SiteTime& row) { return std::pair(-row.time.in_mpi(), row.place); });
  return sites;
}

std::vector<FunctionTime> by_function(const Diagnosis& diagnosis) {
  std::vector<FunctionTime> functions;
  for (const SiteTime& row : sorted_sites(diagnosis)) {
    auto function = std::ranges::find(functions, row.place.call, [](const auto& f) { return f.total.place.call; });
    if (function == functions.end())
      function = functions.insert(function, {.total = {.place = {.call = row.place.call}}});
    function->total.calls += row.calls;
    function->total.time += row.time;
    function->sites.push_back(row);
  }
  std::ranges::stable_sort(functions, {}, [](const FunctionTime& function) { return -function.total.time.in_mpi(); });
  return functions;
}

std::vector<TimeSplit> path_by_site(const Diagnosis& diagnosis) {
  std::vector<TimeSplit> times(diagnosis.sites.size());
  for (const PathPart& part : diagnosis.critical_path)
    (part.activity == Activity::computing ? times[part.site].computing : times[part.site].transferring) += part.seconds;
  return times;
}

}  // namespace tutti::report
