#include "tune/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/quantity.hpp"
#include "support/table.hpp"

namespace tutti::tune {

std::string tuning_json(const Tuning& tuning) {
  auto rows = nlohmann::ordered_json::array();
  for (const auto& [tuning_case, bytes, pick, defaults] : tuning.calls) {
    rows.push_back({{"collective", name_of(tuning_case.collective)},
                    {"ranks", tuning_case.job.ranks},
                    {"ranks_per_node", tuning_case.job.ranks_per_node},
                    {"bytes", bytes},
                    {"algorithm", pick.candidate.label},
                    {"seconds", pick.seconds}});
    if (defaults.contains(tuning.baseline)) rows.back()["default_seconds"] = defaults.at(tuning.baseline);
  }
  return rows.dump(2) + '\n';
}

std::vector<std::string> call_headings(const Tuning& tuning) {
  return {"collective", ">ranks", ">per node", ">bytes", ">time", '>' + tuning.baseline, ">gain", "algorithm"};
}

std::vector<std::string> call_cells(const Tuning& tuning, const TunedCall& call) {
  const Seconds usual = call.defaults.at(tuning.baseline);
  return {std::string(name_of(call.tuning_case.collective)),
          std::to_string(call.tuning_case.job.ranks),
          std::to_string(call.tuning_case.job.ranks_per_node),
          exact_bytes(call.bytes),
          readable_seconds(call.pick.seconds),
          usual == never ? "-" : readable_seconds(usual),
          usual == never ? "-" : fmt::format("{:.2f}", usual / call.pick.seconds),
          call.pick.candidate.label};
}

std::vector<double> gains_over(const std::string& selector, std::span<const TunedCall> calls) {
  std::vector<double> gains;
  for (const TunedCall& call : calls) {
    if (call.defaults.at(selector) != never) gains.push_back(call.defaults.at(selector) / call.pick.seconds);
  }
  return gains;
}

std::string tuning_table(const Tuning& tuning) {
  Table table(call_headings(tuning));
  for (const TunedCall& call : tuning.calls) table.add_row(call_cells(tuning, call));
  const std::vector<double> gains = gains_over(tuning.baseline, tuning.calls);
  if (gains.empty()) return table.text();
  return fmt::format("{}\nOn {}: {:.2f} times as fast as {} in geometric mean, and up to {:.2f}.\n", table.text(),
                     tuning.cluster, geometric_mean(gains), tuning.baseline, std::ranges::max(gains));
}

}  // namespace tutti::tune
