#include "sweep/series.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tutti::sweep {
namespace {

std::string joined(std::span<const Coordinate> coordinates) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : coordinates) {
    if (!value.empty()) parts.push_back(fmt::format("{} {}", name, value));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::vector<Coordinate> coordinates_of(const Point& point) {
  const auto count = [](Rank number) { return number > 0 ? std::to_string(number) : ""; };
  std::vector<Coordinate> coordinates = {{"ranks", count(point.ranks)},
                                         {"ppn", count(point.ranks_per_node)},
                                         {"platform", point.platform},
                                         {"selector", point.selector}};
  for (const Setting& setting : point.settings) coordinates.push_back({setting.key, setting.value});
  return coordinates;
}

std::string label_of(const Point& point) { return joined(coordinates_of(point)); }

Comparison::Comparison(std::span<const Result> results, Scaling scaling) : results(results), scaling(scaling) {
  const std::vector<Coordinate> first = coordinates_of(results.empty() ? Point() : results.front().asked);
  for (std::size_t i = 0; i < first.size(); ++i) {
    const auto differs = [&](const Result& other) { return coordinates_of(other.asked)[i].value != first[i].value; };
    if (std::ranges::any_of(results, differs)) varying.push_back(i);
  }
  if (!varying.empty() && varying.front() != 0) axis = varying.back();

  for (const Result& result : results) {
    std::vector<Coordinate> others;
    for (const std::size_t i : varying) {
      if (i != axis) others.push_back(coordinates_of(result.asked)[i]);
    }
    const std::string label = joined(others);
    const auto index = to_size(std::ranges::find(series, label, &Series::label) - series.begin());
    if (index == series.size()) series.push_back({label});
    if (result.seconds) series[index].finished.push_back(&result);
    series_of_result_.push_back(index);
  }
  for (Series& one : series) {
    std::ranges::stable_sort(one.finished, {}, [](const Result* result) { return result->asked.ranks; });
  }
}

const Result* Comparison::base_of(const Result& result) const {
  if (result.seconds.value_or(0) <= 0) return nullptr;
  const Result* base = series[series_of_result_[to_size(&result - results.data())]].finished.front();
  return base->seconds > 0 ? base : nullptr;
}

std::optional<double> Comparison::speedup(const Result& result) const {
  const Result* base = base_of(result);
  if (base == nullptr) return std::nullopt;
  const double more_work = scaling == Scaling::weak ? static_cast<double>(result.ran.ranks) / base->ran.ranks : 1;
  return more_work * base->seconds.value_or(0) / result.seconds.value_or(0);
}

std::optional<double> Comparison::efficiency(const Result& result) const {
  const std::optional<double> gain = speedup(result);
  if (!gain || !is_along_ranks()) return std::nullopt;
  return *gain * base_of(result)->ran.ranks / result.ran.ranks;
}

}  // namespace tutti::sweep
