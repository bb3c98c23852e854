#include "calibrate/fit_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/quantity.hpp"
#include "support/table.hpp"

namespace tutti::calibrate {

std::string fit_report(const Fit& fit, std::span<const Measurement> rows) {
  constexpr std::size_t worst_shown = 5;
  const auto error_of = [&](const FittedRow& one) { return one.predicted / rows[one.row].seconds - 1; };
  const auto distance_of = [&](const FittedRow& one) { return std::abs(error_of(one)); };
  Table summary({"rows", ">count", ">median error", ">90% within", ">worst"});
  std::vector<FittedRow> judged;
  for (const bool held_out : {false, true}) {
    std::vector<FittedRow> part = fit.rows;
    std::erase_if(part, [&](const FittedRow& one) { return one.held_out != held_out; });
    if (part.empty()) continue;
    std::ranges::stable_sort(part, std::greater(), distance_of);
    const auto at = [&](std::size_t position) { return fmt::format("{:.1f}%", 100 * distance_of(part[position])); };
    summary.add_row({held_out ? "not used by the fit" : "fitted", std::to_string(part.size()),
                     at((part.size() - 1) / 2), at(part.size() / 10), at(0)});
    judged = std::move(part);
  }

  Table worst({"worst predictions", ">ranks", ">per node", ">bytes", ">measured", ">predicted", ">error"});
  for (const FittedRow& one : std::span(judged).first(std::min(worst_shown, judged.size()))) {
    const Measurement& row = rows[one.row];
    worst.add_row({fmt::format("{} {}", name_of(row.collective), row.algorithm), std::to_string(row.ranks),
                   std::to_string(row.ranks_per_node), readable_bytes(row.bytes), readable_seconds(row.seconds),
                   readable_seconds(one.predicted), fmt::format("{:+.0f}%", 100 * error_of(one))});
  }
  std::string text = summary.text() + '\n' + worst.text();
  if (!judged.front().held_out) text += "\nnote: there are too few rows to keep any back, so the fit is not tested";
  for (const std::string& note : fit.notes) text += "\nnote: " + note;
  return text.ends_with('\n') ? text : text + '\n';
}

}  // namespace tutti::calibrate
