#include "tune/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/quantity.hpp"
#include "support/table.hpp"

namespace tutti::tune {

namespace {

std::string_view word_for(Basis basis) {
  return basis == Basis::measured ? "measured" : basis == Basis::predicted ? "predicted" : "no figure";
}

}  // namespace

std::string tuning_json(const Tuning& tuning) {
  auto rows = nlohmann::ordered_json::array();
  for (const auto& [tuning_case, bytes, pick, defaults, basis, is_estimated] : tuning.calls) {
    rows.push_back({{"collective", name_of(tuning_case.collective)},
                    {"ranks", tuning_case.job.ranks},
                    {"ranks_per_node", tuning_case.job.ranks_per_node},
                    {"bytes", bytes},
                    {"algorithm", pick.candidate.label},
                    {"seconds", pick.seconds},
                    {"basis", basis == Basis::none ? "none" : word_for(basis)},
                    {"estimated", is_estimated}});
    if (defaults.contains(tuning.baseline) && basis != Basis::none)
      rows.back()["default_seconds"] = defaults.at(tuning.baseline);
  }
  return rows.dump(2) + '\n';
}

std::vector<std::string> call_headings(const Tuning& tuning) {
  return {"collective", ">ranks", ">per node", ">bytes", ">time", '>' + tuning.baseline, ">gain", "basis", "algorithm"};
}

std::vector<std::string> call_cells(const Tuning& tuning, const TunedCall& call) {
  const Seconds usual = call.defaults.at(tuning.baseline);
  return {std::string(name_of(call.tuning_case.collective)),
          std::to_string(call.tuning_case.job.ranks),
          std::to_string(call.tuning_case.job.ranks_per_node),
          exact_bytes(call.bytes),
          call.basis == Basis::none && call.pick.candidate.is_default()
              ? "-"
              : (call.is_estimated ? "~" : "") + readable_seconds(call.pick.seconds),
          usual == never ? "-" : readable_seconds(usual),
          usual == never ? "-" : fmt::format("{:.2f}", usual / call.pick.seconds),
          std::string(word_for(call.basis)),
          call.pick.candidate.label};
}

std::vector<double> gains_over(const std::string& selector, std::span<const TunedCall> calls) {
  std::vector<double> gains;
  for (const TunedCall& call : calls) {
    if (call.defaults.at(selector) != never) gains.push_back(call.defaults.at(selector) / call.pick.seconds);
  }
  return gains;
}

std::vector<GainSummary> gains_by_basis(const Tuning& tuning) {
  std::vector<GainSummary> summaries;
  for (const Basis basis : {Basis::measured, Basis::predicted}) {
    std::vector<TunedCall> calls;
    std::ranges::copy_if(tuning.calls, std::back_inserter(calls),
                         [&](const TunedCall& call) { return call.basis == basis; });
    const std::vector<double> gains = gains_over(tuning.baseline, calls);
    if (!gains.empty())
      summaries.push_back({word_for(basis), gains.size(), geometric_mean(gains), std::ranges::max(gains)});
  }
  return summaries;
}

std::string tuning_table(const Tuning& tuning) {
  Table table(call_headings(tuning));
  for (const TunedCall& call : tuning.calls) table.add_row(call_cells(tuning, call));
  std::string text = table.text() + '\n';
  for (const auto& [basis, calls, mean, most] : gains_by_basis(tuning)) {
    text +=
        fmt::format("On {}, {} for {} of {} calls: {:.2f} times as fast as {} in geometric mean, and up to {:.2f}.\n",
                    tuning.cluster, basis, calls, tuning.calls.size(), mean, tuning.baseline, most);
  }
  return text;
}

std::string measuring_advice(const Tuning& tuning) {
  if (tuning.measuring_commands.empty()) return "";
  return fmt::format(
      "Where only the default was timed it stays, since any change could be slower. Time its rivals, and give each "
      "new\n"
      "file as one more --measurements:\n{}\n",
      fmt::join(tuning.measuring_commands, "\n"));
}

}  // namespace tutti::tune
