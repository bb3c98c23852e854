#include "sweep/curves.hpp"

#include <algorithm>

#include "report/html.hpp"

namespace tutti::sweep {
namespace {

std::string colour_of(std::span<const Curve> curves, std::size_t index) {
  return curves[index].colour.empty() ? report::series_colour(index) : curves[index].colour;
}

}  // namespace

report::Axis ranks_axis(std::vector<Rank> counts) {
  constexpr double least_gap = 0.08;
  constexpr double margin = 1.1;
  std::ranges::sort(counts);
  report::Axis axis{
      .least = counts.front() / margin, .most = counts.back() * margin, .logarithmic = true, .title = "ranks"};
  for (const Rank count : counts) {
    if (axis.ticks.empty() || axis.position_of(count) - axis.position_of(axis.ticks.back().value) >= least_gap) {
      axis.ticks.push_back({static_cast<double>(count), std::to_string(count)});
    }
  }
  return axis;
}

report::Axis time_axis(std::vector<Curve>& curves) {
  std::vector<Seconds> times;
  for (Curve& curve : curves) {
    std::erase_if(curve.dots, [](const Curve::Dot& dot) { return dot.at.y <= 0; });
    for (const Curve::Dot& dot : curve.dots) times.push_back(dot.at.y);
  }
  if (times.empty()) times = {1};
  report::Axis axis = report::log_seconds_axis(std::ranges::min(times), std::ranges::max(times));
  axis.title = "simulated time";
  return axis;
}

std::string curves_svg(std::span<const Curve> curves, const report::Axis& x, const report::Axis& y, int width) {
  constexpr int height = 340;
  report::Chart chart(x, y, width, height);
  for (std::size_t i = 0; i < curves.size(); ++i) {
    std::vector<report::Chart::Point> line;
    for (const Curve::Dot& dot : curves[i].dots) line.push_back(dot.at);
    chart.add_line(line, colour_of(curves, i));
    for (const auto& [at, hint] : curves[i].dots) {
      if (!hint.empty()) chart.add_dot(at, colour_of(curves, i), hint);
    }
  }
  return chart.svg(y.title + " by " + x.title);
}

std::string curves_legend(std::span<const Curve> curves) {
  std::vector<report::LegendEntry> entries;
  for (std::size_t i = 0; i < curves.size(); ++i) {
    if (!curves[i].label.empty()) entries.push_back({colour_of(curves, i), curves[i].label});
  }
  return report::html_legend(entries);
}

}  // namespace tutti::sweep
