#include "tune/evidence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "calibrate/measured_algorithm.hpp"
#include "support/error.hpp"
#include "tune/library.hpp"

namespace tutti::tune {
namespace {

std::string vendor_named_in(std::span<const calibrate::Measurement> rows) {
  for (const char* prefix : {"native:", ""}) {
    for (const Vendor& vendor : vendors()) {
      const std::string start = fmt::format("{}{}:", prefix, vendor.name);
      const auto names_it = [&](const calibrate::Measurement& row) { return row.algorithm.starts_with(start); };
      if (std::ranges::any_of(rows, names_it)) return std::string(vendor.name);
    }
  }
  return "openmpi";
}

}  // namespace

std::span<const Series> Evidence::of(const TuningCase& tuning_case) const {
  const auto found = series.find(tuning_case);
  return found == series.end() ? std::span<const Series>() : found->second;
}

std::vector<TuningCase> Evidence::near(const TuningCase& tuning_case) const {
  std::vector<TuningCase> tuning_cases;
  for (const auto& [measured, all] : series) {
    if (measured.collective == tuning_case.collective && tuning_case.commutative) tuning_cases.push_back(measured);
  }
  std::ranges::stable_sort(tuning_cases, {}, [&](const TuningCase& other) {
    return log_distance(other.job.ranks, tuning_case.job.ranks) +
           log_distance(other.job.ranks_per_node, tuning_case.job.ranks_per_node);
  });
  return tuning_cases;
}

bool Evidence::has_row(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const {
  return std::ranges::any_of(
      of(tuning_case), [&](const Series& one) { return one.candidate == candidate && one.seconds.contains(bytes); });
}

bool Evidence::times_only_the_default(const TuningCase& tuning_case) const {
  const auto is_default = [](const Series& one) { return one.candidate.is_default(); };
  const std::vector<TuningCase> measured = near(tuning_case);
  if (!measured.empty()) return std::ranges::all_of(of(measured.front()), is_default);
  return !series.empty() &&
         std::ranges::all_of(series, [&](const auto& other) { return std::ranges::all_of(other.second, is_default); });
}

// Beside rows such as native:openmpi:4, a plain openmpi:4 is Tutti's implementation. Without them it is the library's.
Candidate Evidence::candidate_named(Collective collective, const std::string& name) const {
  const calibrate::MeasuredAlgorithm measured = calibrate::parse_measured_algorithm(collective, name);
  if (measured.spec.is_native) return default_of(library, name);
  if (measured.spec.is_auto()) throw InputError(fmt::format("Tutti has no model of '{}'", name));
  const bool is_vendor = find_vendor(measured.vendor) != nullptr;
  if (is_vendor && (measured.in_library || !has_library_rows)) {
    if (const auto choice = vendor_choice(measured.vendor, measured.spec, name)) {
      return {name, *choice, measured.vendor};
    }
  }
  return {.label = name, .choice = {measured.spec}};
}

Evidence gather_evidence(std::span<const calibrate::Measurement> rows, const std::string& library) {
  const auto is_forced = [](const calibrate::Measurement& row) { return row.algorithm.starts_with("native:"); };
  Evidence evidence{.library = library.empty() ? vendor_named_in(rows) : library,
                    .has_library_rows = std::ranges::any_of(rows, is_forced)};
  std::map<std::tuple<TuningCase, std::size_t, Bytes>, std::vector<Seconds>> repeats;
  std::set<std::string> refusals;
  for (const calibrate::Measurement& row : rows) {
    if (row.ranks < 2 || row.seconds <= 0) continue;
    try {
      const Candidate candidate = evidence.candidate_named(row.collective, row.algorithm);
      const TuningCase tuning_case{row.collective, {row.ranks, std::min(row.ranks, row.ranks_per_node)}};
      std::vector<Series>& all = evidence.series[tuning_case];
      const auto index = to_size(std::ranges::find(all, candidate, &Series::candidate) - all.begin());
      if (index == all.size()) all.push_back({candidate, is_forced(row)});
      repeats[{tuning_case, index, row.collective == Collective::barrier ? 0 : row.bytes}].push_back(row.seconds);
    } catch (const InputError& error) {
      refusals.insert(
          fmt::format("rows of {} {} are left out: {}", name_of(row.collective), row.algorithm, error.what()));
    }
  }
  evidence.notes.assign(refusals.begin(), refusals.end());

  std::vector<double> spreads;
  for (const auto& [place, times] : repeats) {
    const auto& [tuning_case, index, bytes] = place;
    const Seconds median = evidence.series[tuning_case][index].seconds[bytes] = quantile(times, 0.5);
    if (times.size() > 1) spreads.push_back((quantile(times, 0.9) - quantile(times, 0.1)) / median);
  }
  if (!spreads.empty()) evidence.noise = quantile(spreads, 0.5);
  return evidence;
}

}  // namespace tutti::tune
