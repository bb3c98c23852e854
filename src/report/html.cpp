#include "report/html.hpp"

#include <fmt/core.h>

#include <array>

namespace tutti::report {
namespace {

constexpr std::string_view page_style = R"(
:root { color-scheme: light dark; --ink: #1c2330; --faint: #667085; --line: #e1e5ec; --card: #fff; --page: #f5f6f9; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ef; --faint: #98a2b3; --line: #313846; --card: #1b202a; --page: #12151c; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 28px 24px 60px; max-width: 1180px; color: var(--ink); background: var(--page);
       font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 26px; }
h2 { margin: 0 0 10px; font-size: 19px; }
h3 { margin: 16px 0 6px; font-size: 14px; }
a { color: #3b74d1; }
.faint { color: var(--faint); }
section, .headline { background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
section { margin-top: 18px; padding: 18px 20px; overflow-x: auto; }
.headlines { display: flex; flex-wrap: wrap; gap: 12px; margin-top: 18px; }
.headline { flex: 1 1 160px; padding: 12px 16px; color: var(--faint); font-size: 13px; }
.headline b { display: block; color: var(--ink); font-size: 25px; }
table { border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 18px 4px 0; text-align: left; border-bottom: 1px solid var(--line); }
th { color: var(--faint); font-weight: 600; }
th, .number { white-space: nowrap; }
.number { text-align: right; }
pre { margin: 8px 0; padding: 10px 14px; background: var(--page); border-radius: 6px; white-space: pre-wrap; }
summary { margin-top: 10px; cursor: pointer; color: var(--faint); }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 6px 0; font-size: 12.5px; }
.legend i { display: inline-block; width: 11px; height: 11px; margin-right: 5px; border-radius: 3px; }
svg { max-width: 100%; height: auto; }
svg text { fill: var(--faint); font-size: 11px; }
svg .grid { stroke: var(--line); }
)";

}  // namespace

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const bool is_markup = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    html += is_markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return html;
}

std::string html_page(std::string_view title, std::string_view subtitle, std::string_view body_html,
                      std::string_view more_css) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{0}</title>
<style>{1}{2}</style>
</head>
<body>
<h1>{0}</h1>
<div class="faint">{3}</div>
{4}</body>
</html>
)",
                     escape_html(title), page_style, more_css, escape_html(subtitle), body_html);
}

std::string html_table(const std::vector<std::string>& headings, const std::vector<std::vector<std::string>>& rows) {
  const auto cell = [&](std::string_view tag, std::size_t column, std::string_view text) {
    const bool is_number = headings.at(column).starts_with('>');
    return fmt::format("<{0}{1}>{2}</{0}>", tag, is_number ? " class=\"number\"" : "", escape_html(text));
  };
  std::string html = "<table>\n<tr>";
  for (std::size_t column = 0; column < headings.size(); ++column) {
    html += cell("th", column, std::string_view(headings[column]).substr(headings[column].starts_with('>') ? 1 : 0));
  }
  for (const std::vector<std::string>& row : rows) {
    html += "</tr>\n<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) html += cell("td", column, row[column]);
  }
  return html + "</tr>\n</table>\n";
}

std::string html_headlines(const std::vector<Headline>& headlines) {
  std::string html = "<div class=\"headlines\">\n";
  for (const auto& [figure, caption] : headlines) {
    html += fmt::format("<div class=\"headline\"><b>{}</b>{}</div>\n", escape_html(figure), escape_html(caption));
  }
  return html + "</div>\n";
}

std::string html_legend(const std::vector<LegendEntry>& entries) {
  std::string html = "<div class=\"legend\">";
  for (const auto& [colour, label] : entries) {
    html += fmt::format("<span><i style=\"background:{}\"></i>{}</span>", escape_html(colour), escape_html(label));
  }
  return html + "</div>\n";
}

std::string series_colour(std::size_t index) {
  constexpr std::array palette = {"#3b74d1", "#e8862d", "#2f9e6b", "#d64f5c", "#8d67c9",
                                  "#27a5b8", "#c9a020", "#d96fb0", "#7d9c35", "#9a6b4f"};
  constexpr std::size_t golden_angle = 137;
  if (index < palette.size()) return palette[index];
  return fmt::format("hsl({},45%,{}%)", index * golden_angle % 360, 38 + index % 3 * 11);
}

}  // namespace tutti::report
