#pragma once

#include <functional>
#include <vector>

namespace tutti::calibrate {

using Residuals = std::function<std::vector<double>(const std::vector<double>& point)>;

// Moves `point` downhill in the sum of squared residuals, by at most `steps` steps of Levenberg and Marquardt's method.
// The coordinates are logarithms: the first step is a few units long, and slopes are taken over some hundredths.
void minimise_squares(const Residuals& residuals, std::vector<double>& point, int steps);

}  // namespace tutti::calibrate
