#include "sweep/bench_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/html.hpp"
#include "support/quantity.hpp"
#include "sweep/curves.hpp"

namespace tutti::sweep {
namespace {

constexpr int chart_width = 540;
constexpr std::string_view figure_style = "figure { display: inline-block; margin: 0; max-width: 100%; }";

std::string per_node_text(const BenchRow& row) {
  return row.asked_per_node > 0 ? fmt::format(", {} per node", row.asked_per_node) : "";
}
std::string job_text(const BenchRow& row) { return fmt::format("{} ranks{}", row.ranks, per_node_text(row)); }
std::string size_text(const BenchRow& row) { return "size " + exact_bytes(row.bytes) + per_node_text(row); }

// One chart for each caption. All have the same axes, and the same colour for a curve.
std::string charts(std::span<const BenchRow> rows, std::string_view heading, const report::Axis& x,
                   std::string (*caption_of)(const BenchRow&), double (*x_of)(const BenchRow&)) {
  std::vector<Curve> all;
  std::vector<std::string> captions;
  std::map<std::string, std::map<std::size_t, std::vector<Curve::Dot>>> dots;  // by caption and curve
  for (const BenchRow& row : rows) {
    if (row.seconds <= 0 || x_of(row) <= 0) continue;
    const auto curve = to_size(std::ranges::find(all, row.curve, &Curve::label) - all.begin());
    if (curve == all.size()) all.push_back({row.curve});
    if (!dots.contains(caption_of(row))) captions.push_back(caption_of(row));
    all[curve].dots.push_back({{x_of(row), row.seconds},
                               fmt::format("{}: {} for {} on {}", row.algorithm, readable_seconds(row.seconds),
                                           readable_bytes(row.bytes), job_text(row))});
    dots[caption_of(row)][curve].push_back(all[curve].dots.back());
  }
  const report::Axis y = time_axis(all);
  std::string html = fmt::format("<section><h2>{}</h2>{}", heading, curves_legend(all));
  for (const std::string& caption : captions) {
    for (std::size_t curve = 0; curve < all.size(); ++curve) {
      all[curve].dots = dots[caption][curve];
      std::ranges::stable_sort(all[curve].dots, {}, [](const Curve::Dot& dot) { return dot.at.x; });
    }
    html += fmt::format("<figure><h3>{}</h3>{}</figure>", caption,
                        curves_svg(all, x, y, captions.size() == 1 ? 2 * chart_width : chart_width));
  }
  return html + "</section>\n";
}

}  // namespace

std::string bench_page(std::span<const BenchRow> rows, const std::string& title, const std::string& subtitle) {
  std::set<Rank> counts;
  std::set<double> sizes;
  std::vector<std::vector<std::string>> cells;
  for (const BenchRow& row : rows) {
    counts.insert(row.ranks);
    if (row.bytes > 0) sizes.insert(static_cast<double>(row.bytes));
    cells.push_back({job_text(row), exact_bytes(row.bytes), readable_seconds(row.seconds), row.curve, row.algorithm});
  }
  std::string body;
  if (sizes.size() > 1) {
    report::Axis x = report::log_bytes_axis(*sizes.begin(), *sizes.rbegin());
    x.title = "bytes";
    body +=
        charts(rows, "Time by size", x, job_text, [](const BenchRow& row) { return static_cast<double>(row.bytes); });
  }
  if (counts.size() > 1 || sizes.size() <= 1) {
    body += charts(rows, "Time by ranks", ranks_axis({counts.begin(), counts.end()}), size_text,
                   [](const BenchRow& row) { return static_cast<double>(row.ranks); });
  }
  body += fmt::format("<section><details><summary>All times</summary>{}</details></section>\n",
                      report::html_table({"job", ">bytes", ">time", "curve", "what ran"}, cells));
  return report::html_page(title, subtitle, body, figure_style);
}

}  // namespace tutti::sweep
