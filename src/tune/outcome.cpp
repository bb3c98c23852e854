#include "tune/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tutti::tune {

std::string Job::text() const { return fmt::format("{} ranks, {} per node", ranks, ranks_per_node); }

double geometric_mean(const std::vector<double>& values) {
  double mean_log = 0;
  for (const double value : values) mean_log += std::log(value) / static_cast<double>(values.size());
  return std::exp(mean_log);
}

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], position - std::floor(position));
}

}  // namespace tutti::tune
