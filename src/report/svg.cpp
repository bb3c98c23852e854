#include "report/svg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/html.hpp"
#include "support/quantity.hpp"

namespace tutti::report {
namespace {

constexpr int left_margin = 76;
constexpr int right_margin = 24;
constexpr int top_margin = 10;
constexpr int bottom_margin = 38;
constexpr double most_ticks = 6;

std::string seconds_label(double value) {
  if (value >= 1 || value == 0) return fmt::format("{:g} s", value);
  if (value >= 0.999e-3) return fmt::format("{:g} ms", value * 1e3);
  return value >= 0.999e-6 ? fmt::format("{:g} µs", value * 1e6) : fmt::format("{:g} ns", value * 1e9);
}

Axis log_axis(double least, double most, double base, std::string (*label)(double)) {
  const auto exponent = [&](double value) { return std::log2(value) / std::log2(base); };
  const int first = static_cast<int>(std::floor(exponent(least)));
  const int last = std::max(first + 1, static_cast<int>(std::ceil(exponent(most))));
  Axis axis{.least = std::pow(base, first), .most = std::pow(base, last), .logarithmic = true};
  const int stride = static_cast<int>(std::ceil((last - first) / most_ticks));
  for (int power = first; power <= last; power += stride) {
    axis.ticks.push_back({std::pow(base, power), label(std::pow(base, power))});
  }
  return axis;
}

}  // namespace

double Axis::position_of(double value) const {
  return logarithmic ? std::log(value / least) / std::log(most / least) : (value - least) / (most - least);
}

Axis log_bytes_axis(double least, double most) {
  return log_axis(least, most, 2, [](double value) { return exact_bytes(std::llround(value)); });
}

Axis log_seconds_axis(double least, double most) { return log_axis(least, most, 10, seconds_label); }

Axis linear_seconds_axis(double least, double most) {
  Axis axis{.least = least, .most = std::max(most, least + 1e-9)};
  const double rough_step = (axis.most - least) / most_ticks;
  const double decade = std::pow(10, std::floor(std::log10(rough_step)));
  const double step = decade * (rough_step > 5 * decade ? 10 : rough_step > 2 * decade ? 5 : 2);
  for (auto i = std::llround(std::ceil(least / step)); static_cast<double>(i) * step <= axis.most; ++i) {
    axis.ticks.push_back({static_cast<double>(i) * step, seconds_label(static_cast<double>(i) * step)});
  }
  return axis;
}

Chart::Chart(Axis x, Axis y, int width, int height)
    : x_(std::move(x)), y_(std::move(y)), width_(width), height_(height) {}

Chart::Point Chart::pixel_of(Point point) const {
  return {left_margin + x_.position_of(point.x) * (width_ - left_margin - right_margin),
          height_ - bottom_margin - y_.position_of(point.y) * (height_ - top_margin - bottom_margin)};
}

void Chart::add_line(const std::vector<Point>& points, std::string_view colour, double thickness) {
  marks_ += fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="{}" stroke-linejoin="round" points=")",
                        escape_html(colour), thickness);
  for (const Point& point : points) marks_ += fmt::format("{:.1f},{:.1f} ", pixel_of(point).x, pixel_of(point).y);
  marks_ += "\"/>\n";
}

void Chart::add_dot(Point point, std::string_view colour, std::string_view hint) {
  marks_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" fill="{}"><title>{}</title></circle>)",
                        pixel_of(point).x, pixel_of(point).y, escape_html(colour), escape_html(hint));
}

void Chart::add_box(Point corner, Point opposite, std::string_view colour, std::string_view hint) {
  const Point a = pixel_of(corner);
  const Point b = pixel_of(opposite);
  marks_ += fmt::format(R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" fill="{}">)", std::min(a.x, b.x),
                        std::min(a.y, b.y), std::abs(a.x - b.x), std::abs(a.y - b.y), escape_html(colour));
  marks_ += fmt::format("<title>{}</title></rect>\n", escape_html(hint));
}

std::string Chart::svg(std::string_view description) const {
  std::string html = fmt::format(R"(<svg role="img" aria-label="{0}" width="{1}" height="{2}" viewBox="0 0 {1} {2}">)",
                                 escape_html(description), width_, height_);
  const auto grid_line = [&](Point from, Point to) {
    html += fmt::format(R"(<path class="grid" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", from.x, from.y, to.x, to.y);
  };
  const auto label = [&](Point at, std::string_view anchor, std::string_view text, int angle = 0) {
    html += fmt::format(R"svg(<text transform="translate({:.1f} {:.1f})rotate({})" text-anchor="{}">{}</text>)svg",
                        at.x, at.y, angle, anchor, escape_html(text));
  };
  for (const auto& [value, text] : x_.ticks) {
    const Point foot = pixel_of({value, y_.least});
    grid_line(foot, pixel_of({value, y_.most}));
    label({foot.x, foot.y + 15}, "middle", text);
  }
  for (const auto& [value, text] : y_.ticks) {
    const Point start = pixel_of({x_.least, value});
    grid_line(start, pixel_of({x_.most, value}));
    label({start.x - 6, start.y + 4}, "end", text);
  }
  label({(left_margin + width_ - right_margin) / 2.0, height_ - 5.0}, "middle", x_.title);
  label({12, (top_margin + height_ - bottom_margin) / 2.0}, "middle", y_.title, -90);
  return html + '\n' + marks_ + "</svg>\n";
}

}  // namespace tutti::report
