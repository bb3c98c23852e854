#pragma once

#include <functional>
#include <vector>

namespace tutti::calibrate {

using Residuals = std::function<std::vector<double>(const std::vector<double>& point)>;

// The point with the least sum of squared residuals, by Levenberg and Marquardt's method from the origin. The
// coordinates are logarithms, so the first step is about one unit long. There must be no fewer residuals than they.
std::vector<double> least_squares(const Residuals& residuals, std::size_t dimensions);

}  // namespace tutti::calibrate
