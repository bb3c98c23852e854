#include "sweep/output.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/quantity.hpp"
#include "support/table.hpp"

namespace tutti::sweep {
namespace {

using Json = nlohmann::ordered_json;

Json number_or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

Json point_json(const Comparison& comparison, const Result& result) {
  Json settings = Json::object();
  for (const Setting& setting : result.ran.settings) settings[setting.key] = setting.value;
  const auto share = [&](Seconds seconds) { return result.seconds ? Json(seconds) : Json(); };
  return {{"ranks", result.ran.ranks},
          {"ranks_per_node", result.ran.ranks_per_node},
          {"platform", result.ran.platform},
          {"selector", result.ran.selector},
          {"settings", settings},
          {"simulated_seconds", number_or_null(result.seconds)},
          {"speedup", number_or_null(comparison.speedup(result))},
          {"efficiency", number_or_null(comparison.efficiency(result))},
          {"time",
           {{"computing", share(result.time.computing)},
            {"transferring", share(result.time.transferring)},
            {"waiting", share(result.time.waiting)}}},
          {"limit", result.seconds ? Json(result.limit) : Json()},
          {"error", result.seconds ? Json() : Json(result.error)}};
}

// A spreadsheet would take text that starts like a formula for one.
std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  std::string text = value;
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  return '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

}  // namespace

Cells sweep_cells(const Comparison& comparison) {
  Cells cells;
  if (comparison.results.empty()) return cells;
  const std::vector<std::size_t> shown = comparison.varying.empty() ? std::vector<std::size_t>{0} : comparison.varying;
  const std::vector<Coordinate> names = coordinates_of(comparison.results.front().asked);
  for (const std::size_t i : shown) cells.headings.push_back((i < 2 ? ">" : "") + names[i].name);
  cells.headings.insert(cells.headings.end(), {">time", ">speedup"});
  if (comparison.is_along_ranks()) cells.headings.emplace_back(">efficiency");
  cells.headings.emplace_back("limited by");
  for (const Result& result : comparison.results) {
    std::vector<std::string>& row = cells.rows.emplace_back();
    for (const std::size_t i : shown) {
      const std::string asked = coordinates_of(result.asked)[i].value;
      row.push_back(asked.empty() ? coordinates_of(result.ran)[i].value : asked);
    }
    const std::optional<double> speedup = comparison.speedup(result);
    const std::optional<double> efficiency = comparison.efficiency(result);
    row.push_back(result.seconds ? readable_seconds(*result.seconds) : "failed");
    row.push_back(speedup ? fmt::format("{:.2f}", *speedup) : "-");
    if (comparison.is_along_ranks()) row.push_back(efficiency ? fmt::format("{:.0f}%", 100 * *efficiency) : "-");
    row.push_back(result.seconds ? result.limit : result.error);
  }
  return cells;
}

std::string shared_setting(const Comparison& comparison) {
  std::vector<std::string> parts;
  const auto finished = std::ranges::find_if(comparison.results, [](const Result& one) { return one.error.empty(); });
  if (finished == comparison.results.end()) return "";
  const std::vector<Coordinate> coordinates = coordinates_of(finished->ran);
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    const auto agrees = [&](const Result& other) {
      return !other.seconds || coordinates_of(other.ran)[i].value == coordinates[i].value;
    };
    if (std::ranges::count(comparison.varying, i) > 0) continue;
    const std::string asked = coordinates_of(finished->asked)[i].value;
    if (!asked.empty() || std::ranges::all_of(comparison.results, agrees)) {
      parts.push_back(fmt::format("{} {}", coordinates[i].name, asked.empty() ? coordinates[i].value : asked));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string sweep_table(const Comparison& comparison) {
  if (comparison.results.empty()) return "";
  Cells cells = sweep_cells(comparison);
  Table table(cells.headings);
  for (std::vector<std::string>& row : cells.rows) table.add_row(std::move(row));
  const std::string shared = shared_setting(comparison);
  return (shared.empty() ? "" : shared + "\n\n") + table.text();
}

std::string sweep_json(const Comparison& comparison) {
  Json points = Json::array();
  for (const Result& result : comparison.results) points.push_back(point_json(comparison, result));
  return points.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

// The keys of the JSON, with those of its inner objects in their place.
std::string sweep_csv(const Comparison& comparison) {
  std::string text;
  for (const Result& result : comparison.results) {
    std::vector<std::string> headings;
    std::vector<std::string> cells;
    const Json point = point_json(comparison, result);
    for (const auto& [key, value] : point.items()) {
      const Json columns = value.is_object() ? value : Json::object({{key, value}});
      for (const auto& [heading, cell] : columns.items()) {
        headings.push_back(csv_cell(heading));
        cells.push_back(csv_cell(cell));
      }
    }
    if (text.empty()) text = fmt::format("{}\n", fmt::join(headings, ","));
    text += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return text;
}

}  // namespace tutti::sweep
