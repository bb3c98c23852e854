#include "tune/page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/html.hpp"
#include "report/svg.hpp"
#include "support/quantity.hpp"
#include "tune/summary.hpp"

namespace tutti::tune {
namespace {

using TunedCalls = std::span<const TunedCall>;

constexpr std::string_view colour_of_default = "#aab2c0";
constexpr std::string_view colour_of_pick = "var(--ink)";
constexpr std::string_view tuning_style =
    ".charts { display: flex; flex-wrap: wrap; gap: 0 10px; } .charts h3 { margin-left: 76px; }\n"
    "nav a { margin-right: 14px; white-space: nowrap; } nav { margin-top: 14px; }\n";

// Runs of calls that agree in a key.
std::vector<TunedCalls> runs_of(TunedCalls calls, const auto& key) {
  std::vector<TunedCalls> runs;
  for (auto first = calls.begin(); first != calls.end(); first += std::ssize(runs.back())) {
    runs.emplace_back(
        first, std::find_if(first, calls.end(), [&](const TunedCall& call) { return key(call) != key(*first); }));
  }
  return runs;
}

double plotted_size(Bytes bytes) { return static_cast<double>(std::max<Bytes>(bytes, 1)); }

report::Axis size_axis(TunedCalls calls) {
  const auto [least, most] = std::ranges::minmax_element(calls, {}, &TunedCall::bytes);
  report::Axis axis = report::log_bytes_axis(plotted_size(least->bytes), plotted_size(most->bytes));
  axis.least /= 1.5;
  axis.most *= 1.5;
  axis.title = "bytes";
  if (most->bytes == 0) return {.least = axis.least, .most = axis.most};
  return axis;
}

std::string winners_map(const Tuning& tuning, TunedCalls calls) {
  std::vector<const Outcome*> rows;
  for (const Outcome& outcome : tuning.outcomes) {
    if (outcome.tuning_case.collective == calls[0].tuning_case.collective && outcome.tuning_case.commutative)
      rows.push_back(&outcome);
  }
  const report::Axis sizes = size_axis(calls);
  report::Axis jobs{.least = -0.5,
                    .most = static_cast<double>(rows.size()) - 0.5,
                    .title = rows.size() > 2 ? "ranks / per node" : ""};
  for (const Outcome* row : rows) {
    const Job& job = row->tuning_case.job;
    jobs.ticks.push_back(
        {static_cast<double>(jobs.ticks.size()), fmt::format("{} / {}", job.ranks, job.ranks_per_node)});
  }
  report::Chart chart(sizes, jobs, 1080, 48 + 28 * static_cast<int>(rows.size()));
  std::vector<report::LegendEntry> legend;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    Bytes from = 0;
    for (const auto& [up_to, candidate] : rows[row]->bands) {
      const auto place = [&](Bytes bytes) { return std::clamp(static_cast<double>(bytes), sizes.least, sizes.most); };
      const Bytes start = std::exchange(from, up_to);
      if (place(start) == place(up_to)) continue;
      std::string label = candidate.is_default() ? "the default" : candidate.label;
      if (candidate.choice.number != 0) label += ", " + candidate.choice.listed;
      auto entry = std::ranges::find(legend, label, &report::LegendEntry::label);
      if (entry == legend.end()) {
        const std::string colour =
            candidate.is_default() ? std::string(colour_of_default) : report::series_colour(legend.size());
        entry = legend.insert(entry, {colour, label});
      }
      const std::string reach = up_to == unbounded ? "" : fmt::format(", up to {} bytes", exact_bytes(up_to));
      const auto y = static_cast<double>(row);
      chart.add_box({place(start), y - 0.44}, {place(up_to), y + 0.44}, entry->colour, label + reach);
    }
  }
  return "<h3>The winner by size and job</h3>\n" + chart.svg("The winning algorithm") + report::html_legend(legend);
}

// The pick first, then each selector.
std::vector<report::LegendEntry> curve_legend(const TunedCall& call) {
  std::vector<report::LegendEntry> legend = {{std::string(colour_of_pick), "tuned"}};
  for (const auto& [selector, seconds] : call.defaults)
    legend.push_back({report::series_colour(legend.size() - 1), selector});
  return legend;
}

std::string time_curves(TunedCalls calls, int width) {
  const std::vector<report::LegendEntry> legend = curve_legend(calls[0]);
  std::vector<std::vector<report::Chart::Point>> curves(legend.size());
  std::vector<Seconds> all;
  for (const TunedCall& call : calls) {
    for (std::size_t i = 0; i < legend.size(); ++i) {
      const Seconds seconds = i == 0 ? call.pick.seconds : call.defaults.at(legend[i].label);
      if (seconds != never) curves[i].push_back({plotted_size(call.bytes), all.emplace_back(seconds)});
    }
  }
  report::Chart chart(size_axis(calls), report::log_seconds_axis(std::ranges::min(all), std::ranges::max(all)), width,
                      260);
  for (std::size_t i = legend.size(); i-- > 0;) {
    chart.add_line(curves[i], legend[i].colour, i == 0 ? 2.5 : 1.5);
    for (const report::Chart::Point& point : curves[i]) {
      chart.add_dot(point, legend[i].colour, fmt::format("{}: {}", legend[i].label, readable_seconds(point.y)));
    }
  }
  const std::string job = calls[0].tuning_case.job.text();
  return fmt::format("<div><h3>{}</h3>\n{}</div>\n", job, chart.svg("Time by size on " + job));
}

std::string collective_section(const Tuning& tuning, TunedCalls calls) {
  const std::vector<TunedCalls> jobs = runs_of(calls, [](const TunedCall& call) { return call.tuning_case; });
  std::string curves;
  for (const TunedCalls job : jobs) {
    if (job.size() > 1) curves += time_curves(job, jobs.size() == 1 ? 1080 : 490);
  }
  if (!curves.empty())
    curves = "<div class=\"charts\">\n" + curves + "</div>\n" + report::html_legend(curve_legend(calls[0]));
  std::vector<std::vector<std::string>> rows;
  for (const TunedCall& call : calls) rows.push_back(call_cells(tuning, call));
  return fmt::format(
      "<section id=\"{0}\"><h2>{0}</h2>\n{1}{2}<details{3}><summary>All figures</summary>\n{4}</details></section>\n",
      name_of(calls[0].tuning_case.collective), winners_map(tuning, calls), curves, curves.empty() ? " open" : "",
      report::html_table(call_headings(tuning), rows));
}

std::string gains_section(const Tuning& tuning, const std::vector<TunedCalls>& collectives) {
  std::vector<std::string> headings = {"collective"};
  for (const auto& [selector, seconds] : tuning.calls[0].defaults) headings.push_back('>' + selector);
  std::vector<std::vector<std::string>> rows;
  const auto add_row = [&](std::string_view name, TunedCalls calls) {
    std::vector<std::string>& cells = rows.emplace_back(1, std::string(name));
    for (const auto& [selector, seconds] : calls[0].defaults) {
      const std::vector<double> gains = gains_over(selector, calls);
      cells.push_back(gains.empty() ? "no figure" : fmt::format("{:.2f}×", geometric_mean(gains)));
    }
  };
  for (const TunedCalls calls : collectives) add_row(name_of(calls[0].tuning_case.collective), calls);
  if (collectives.size() > 1) add_row("all", tuning.calls);
  return "<section><h2>The predicted gain over each selector</h2>\n<p class=\"faint\">The time of Tutti's model of a "
         "library over the tuned time, in "
         "geometric mean over sizes and jobs.</p>\n" +
         report::html_table(headings, rows) + "</section>\n";
}

std::string agreement_section(const std::vector<CheckedRow>& rows) {
  if (rows.empty()) return "";
  std::vector<Seconds> all;
  std::vector<double> errors;
  for (const auto& [row, simulated] : rows) {
    all.insert(all.end(), {row.seconds, simulated});
    errors.push_back(std::abs(simulated / row.seconds - 1));
  }
  report::Axis measured = report::log_seconds_axis(std::ranges::min(all), std::ranges::max(all));
  report::Axis predicted = measured;
  measured.title = "measured";
  predicted.title = "predicted";
  report::Chart chart(measured, predicted, 560, 480);
  chart.add_line({{measured.least, measured.least}, {measured.most, measured.most}}, colour_of_default, 1);
  std::vector<report::LegendEntry> legend;
  for (const auto& [row, simulated] : rows) {
    const std::string name(name_of(row.collective));
    if (legend.empty() || legend.back().label != name) legend.push_back({report::series_colour(legend.size()), name});
    chart.add_dot(
        {row.seconds, simulated}, legend.back().colour,
        fmt::format("{}, {} bytes on {} ranks: {} measured, {} predicted", row.algorithm, exact_bytes(row.bytes),
                    row.ranks, readable_seconds(row.seconds), readable_seconds(simulated)));
  }
  return fmt::format(
      "<section><h2>Measured against predicted</h2>\n<p class=\"faint\">Before any correction, the median error over "
      "{} timings is {:.1f}%.</p>\n{}{}</section>\n",
      rows.size(), 100 * quantile(errors, 0.5), chart.svg("Predicted time by measured time"),
      report::html_legend(legend));
}

std::string tuning_headlines(const Tuning& tuning) {
  const auto kept =
      std::ranges::count_if(tuning.calls, [](const TunedCall& call) { return call.pick.candidate.is_default(); });
  std::vector<report::Headline> headlines;
  for (const auto& [basis, calls, mean, most] : gains_by_basis(tuning)) {
    headlines.push_back(
        {fmt::format("{:.2f}×", mean), fmt::format("as fast as {} in geometric mean, {}", tuning.baseline, basis)});
    headlines.push_back({fmt::format("{:.2f}×", most), fmt::format("at most, {}", basis)});
  }
  headlines.push_back({std::to_string(tuning.calls.size()), "calls tuned"});
  headlines.push_back({std::to_string(kept), "left to the default"});
  return report::html_headlines(headlines);
}

}  // namespace

std::string tuning_page(const Tuning& tuning, std::string_view command, std::string_view usage) {
  const auto collectives = runs_of(tuning.calls, [](const TunedCall& call) { return call.tuning_case.collective; });
  std::string links;
  std::string sections;
  for (const TunedCalls calls : collectives) {
    links += fmt::format("<a href=\"#{0}\">{0}</a> ", name_of(calls[0].tuning_case.collective));
    sections += collective_section(tuning, calls);
  }
  std::string advice = usage.empty() ? "" : fmt::format("<pre>{}</pre>\n", report::escape_html(usage));
  if (!tuning.measuring_commands.empty())
    advice += fmt::format("<pre>{}</pre>\n", report::escape_html(measuring_advice(tuning)));
  for (const std::string& note : tuning.notes) advice += fmt::format("<p>Note: {}.</p>\n", report::escape_html(note));
  if (!advice.empty()) advice = fmt::format("<section><h2>Using the result</h2>\n{}</section>\n", advice);
  return report::html_page("Collectives tuned for " + tuning.cluster, command,
                           fmt::format("{}<nav>{}</nav>\n{}{}{}{}", tuning_headlines(tuning), links, advice,
                                       gains_section(tuning, collectives), sections, agreement_section(tuning.checked)),
                           tuning_style);
}

}  // namespace tutti::tune
