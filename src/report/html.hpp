#pragma once

#include <string>
#include <string_view>
#include <vector>

// What Tutti's self-contained pages share. A parameter named `html` is markup; every other string is text, and is
// escaped here.
namespace tutti::report {

// Safe between tags and inside a quoted attribute.
std::string escape_html(std::string_view text);

// A whole page with the common style, which loads nothing from elsewhere.
std::string html_page(std::string_view title, std::string_view subtitle, std::string_view body_html,
                      std::string_view more_css = "");

// A heading that starts with '>' makes its column right-aligned, as in Table.
std::string html_table(const std::vector<std::string>& headings, const std::vector<std::vector<std::string>>& rows);

// A row of headline figures.
struct Headline {
  std::string figure;
  std::string caption;
};
std::string html_headlines(const std::vector<Headline>& headlines);

struct LegendEntry {
  std::string colour;  // as in CSS
  std::string label;
};
std::string html_legend(const std::vector<LegendEntry>& entries);

// Colours that tell series apart. Those past the first ten are spread around the colour wheel.
std::string series_colour(std::size_t index);

}  // namespace tutti::report
