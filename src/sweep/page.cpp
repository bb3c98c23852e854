#include "sweep/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/html.hpp"
#include "support/quantity.hpp"
#include "sweep/curves.hpp"
#include "sweep/output.hpp"

namespace tutti::sweep {
namespace {

using report::escape_html;

constexpr int half_width = 540;
constexpr std::string_view bar_style = R"(
.bars { display: grid; grid-template-columns: fit-content(45%) 1fr; gap: 4px 14px; align-items: center; font-size: 13px; }
.bar { display: flex; height: 15px; }
)";

// Evenly spaced, in the order given.
report::Axis listed_axis(const Comparison& comparison) {
  report::Axis axis{.least = -0.5};
  for (const Result& result : comparison.results) {
    const Coordinate coordinate = coordinates_of(result.asked)[comparison.axis];
    axis.title = coordinate.name;
    if (std::ranges::count(axis.ticks, coordinate.value, &report::Axis::Tick::label) > 0) continue;
    axis.ticks.push_back({static_cast<double>(axis.ticks.size()), coordinate.value});
  }
  axis.most = static_cast<double>(axis.ticks.size()) - 0.5;
  return axis;
}

std::vector<Curve> curves_of(const Comparison& comparison, const auto& dot_of) {
  std::vector<Curve> curves;
  for (const Comparison::Series& series : comparison.series) {
    Curve& curve = curves.emplace_back(Curve{series.label});
    for (const Result* result : series.finished) {
      if (result->seconds > 0) curve.dots.push_back(dot_of(*result));
    }
  }
  return curves;
}

Curve::Dot time_dot(double x, const Result& result) {
  const Seconds seconds = result.seconds.value_or(0);
  return {{x, seconds}, fmt::format("{}: {}; {}", label_of(result.asked), readable_seconds(seconds), result.limit)};
}

std::string listed_section(const Comparison& comparison) {
  const report::Axis x = listed_axis(comparison);
  Seconds longest = 0;
  const std::vector<Curve> curves = curves_of(comparison, [&](const Result& result) {
    longest = std::max(longest, result.seconds.value_or(0));
    const std::string value = coordinates_of(result.asked)[comparison.axis].value;
    return time_dot(std::ranges::find(x.ticks, value, &report::Axis::Tick::label)->value, result);
  });
  report::Axis y = report::linear_seconds_axis(0, 1.1 * longest);
  y.title = "simulated time";
  return fmt::format("<section><h2>Time by {}</h2>{}{}</section>\n", escape_html(x.title), curves_legend(curves),
                     curves_svg(curves, x, y, 2 * half_width));
}

std::string efficiency_chart(const Comparison& comparison, const report::Axis& x) {
  report::Axis y{.most = 1, .title = "parallel efficiency"};
  const std::vector<Curve> curves = curves_of(comparison, [&](const Result& result) {
    const double efficiency = comparison.efficiency(result).value_or(0);
    y.most = std::max(y.most, std::ceil(efficiency - 1e-9));
    return Curve::Dot{{static_cast<double>(result.ran.ranks), efficiency},
                      fmt::format("{}: {:.0f}%", label_of(result.asked), 100 * efficiency)};
  });
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    y.ticks.push_back({share * y.most, fmt::format("{:.0f}%", 100 * share * y.most)});
  }
  return curves_svg(curves, x, y, half_width);
}

std::string scaling_section(const Comparison& comparison) {
  std::vector<Rank> counts;
  std::vector<Curve> curves = curves_of(
      comparison, [&](const Result& result) { return time_dot(counts.emplace_back(result.ran.ranks), result); });
  if (counts.empty()) return "";
  const bool is_weak = comparison.scaling == Scaling::weak;
  if (!curves.front().dots.empty()) {
    const report::Chart::Point base = curves.front().dots.front().at;
    const double most = std::ranges::max(counts);
    curves.push_back({"ideal", {{base}, {{most, is_weak ? base.y : base.y * base.x / most}}}, "#b5bcc9"});
  }
  const report::Axis x = ranks_axis(counts);
  const report::Axis y = time_axis(curves);
  return fmt::format("<section><h2>{} scaling</h2>{}{}{}</section>\n", is_weak ? "Weak" : "Strong",
                     curves_legend(curves), curves_svg(curves, x, y, half_width), efficiency_chart(comparison, x));
}

std::string shares_section(const Comparison& comparison) {
  const std::vector<report::LegendEntry> parts = {{report::series_colour(2), "computing"},
                                                  {report::series_colour(0), "transferring"},
                                                  {report::series_colour(1), "waiting"}};
  std::string bars;
  for (const Result& result : comparison.results) {
    const TimeSplit& time = result.time;
    if (time.total() <= 0) continue;
    bars += fmt::format(R"(<span>{}</span><div class="bar">)", escape_html(label_of(result.asked)));
    auto part = parts.begin();
    for (const Seconds seconds : {time.computing, time.transferring, time.waiting}) {
      bars += fmt::format(R"(<i style="width:{:.2f}%;background:{}" title="{} {}"></i>)", 100 * seconds / time.total(),
                          part->colour, part->label, readable_seconds(seconds));
      ++part;
    }
    bars += "</div>\n";
  }
  if (bars.empty()) return "";
  return fmt::format("<section><h2>Where the mean rank's time goes</h2>{}<div class=\"bars\">{}</div></section>\n",
                     report::html_legend(parts), bars);
}

}  // namespace

std::string sweep_page(const Comparison& comparison, const std::string& subject) {
  const Cells cells = sweep_cells(comparison);
  std::string body;
  if (!comparison.varying.empty()) {
    body = comparison.is_along_ranks() ? scaling_section(comparison) : listed_section(comparison);
  }
  body += fmt::format("<section><h2>What limits each point</h2>{}</section>\n{}",
                      report::html_table(cells.headings, cells.rows), shares_section(comparison));
  const std::string shared = shared_setting(comparison);
  return report::html_page("Sweep", shared.empty() ? subject : subject + ": " + shared, body, bar_style);
}

}  // namespace tutti::sweep
