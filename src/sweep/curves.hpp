#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/svg.hpp"
#include "support/units.hpp"

// What the pages of `sweep` and `bench` draw alike.
namespace tutti::sweep {

struct Curve {
  struct Dot {
    report::Chart::Point at;
    std::string hint;
  };
  std::string label;
  std::vector<Dot> dots;
  std::string colour;  // empty for the next of the usual ones
};

// Logarithmic, with a tick at each of the counts that has room for one.
report::Axis ranks_axis(std::vector<Rank> counts);
// Logarithmic, over the curves' times. Drops the dots that such an axis cannot show.
report::Axis time_axis(std::vector<Curve>& curves);

std::string curves_svg(std::span<const Curve> curves, const report::Axis& x, const report::Axis& y, int width);
std::string curves_legend(std::span<const Curve> curves);

}  // namespace tutti::sweep
