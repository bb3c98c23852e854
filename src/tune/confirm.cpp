#include "tune/confirm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "collective/plugins.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/temporary_folder.hpp"
#include "tune/library.hpp"

namespace tutti::tune {
namespace {

constexpr std::size_t confirmed_finalists = 3;
constexpr int confirming_rounds = 3;

std::string name_to_measure(const Candidate& candidate, const Target& target) {
  if (candidate.is_default()) return "native";
  const std::string label = candidate_of(target.library(), candidate.choice).label;
  return target.library().empty() ? label : "native:" + label;
}

std::vector<calibrate::Measurement> measure_under(const std::string& launcher,
                                                  const std::vector<calibrate::Measurement>& wanted) {
  // In the working folder, which the ranks can see on most clusters, unlike /tmp.
  const TemporaryFolder folder(".tutti-confirm");
  // A launcher need not pass on the environment.
  std::string plugins;
  for (const std::string& path : plugin_paths()) plugins += " --plugin " + shell_word(path);
  write_file(folder.file("wanted.csv"), calibrate::measurements_csv(wanted));
  const std::string command = fmt::format("{} {} measure{} --like {} -o {} </dev/null >&2", launcher,
                                          shell_word(std::filesystem::read_symlink("/proc/self/exe").string()), plugins,
                                          shell_word(folder.file("wanted.csv")), shell_word(folder.file("timed.csv")));
  if (std::system(command.c_str()) != 0 || !std::filesystem::exists(folder.file("timed.csv"))) {
    throw InputError(fmt::format("--confirm: '{} tutti measure' did not finish", launcher));
  }
  return calibrate::read_measurements(folder.file("timed.csv"));
}

}  // namespace

std::vector<calibrate::Measurement> measure_finalists(std::span<const Outcome> outcomes, const Target& target,
                                                      const std::string& launcher) {
  std::vector<calibrate::Measurement> wanted;
  for (const auto& [tuning_case, findings, bands] : outcomes) {
    if (!tuning_case.commutative) continue;
    for (const Finding& finding : findings) {
      std::set<std::string> names = {"native", name_to_measure(finding.pick.candidate, target)};
      for (const Timed& finalist : finding.finalists) {
        if (names.size() <= confirmed_finalists) names.insert(name_to_measure(finalist.candidate, target));
      }
      // Round by round, so that a passing disturbance hits all alike.
      for (int round = 0; round < confirming_rounds; ++round) {
        for (const std::string& name : names) {
          wanted.push_back({tuning_case.collective, name, tuning_case.job.ranks, tuning_case.job.ranks_per_node,
                            finding.bytes, finding.pick.seconds});
        }
      }
    }
  }
  const Vendor* vendor = find_vendor(target.library());
  std::map<std::string, std::vector<calibrate::Measurement>> launches;
  for (const calibrate::Measurement& row : wanted) {
    launches[vendor != nullptr && vendor->forces_at_start_up ? row.algorithm : ""].push_back(row);
  }
  std::vector<calibrate::Measurement> timed;
  for (const auto& [name, rows] : launches) std::ranges::move(measure_under(launcher, rows), std::back_inserter(timed));
  return timed;
}

std::vector<Assignment> assignments_to_confirm(const std::vector<Assignment>& first_round, const Evidence& evidence) {
  std::vector<Assignment> assignments;
  for (const Assignment& first : first_round) {
    Assignment& second = assignments.emplace_back(first);
    if (!first.tuning_case.commutative) continue;
    second = {.tuning_case = first.tuning_case, .sizes = first.sizes, .needs_measurement = true};
    for (const Series& series : evidence.of(first.tuning_case)) {
      const auto given = std::ranges::find(first.field, series.candidate);
      Candidate& candidate = second.field.emplace_back(given == first.field.end() ? series.candidate : *given);
      if (given == first.field.end() && series.in_library)
        candidate = candidate_of(candidate.library, candidate.choice);
    }
    if (second.field.empty()) {
      throw InputError(fmt::format("--confirm: the launcher's job cannot hold {}", first.tuning_case.job.text()));
    }
  }
  return assignments;
}

}  // namespace tutti::tune
