#include "collective/patterns/grid.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace tutti::inline collective {

Sides mesh_sides(Rank size, int dimensions) {
  if (dimensions == 3) {
    for (auto side = static_cast<Rank>(std::cbrt(size + 0.5)); Count{side} * side <= size; ++side) {
      if (side > 1 && size % (side * side) == 0) return {side, side, size / (side * side)};
    }
  }
  auto side = static_cast<Rank>(std::sqrt(size));
  while (size % side != 0) ++side;
  return {std::max(side, size / side), std::min(side, size / side)};
}

Sides radix_sides(Rank size, Rank radix) {
  Sides sides;
  for (Rank left = size; left > 1; left /= sides.back()) sides.push_back(std::min(left, radix));
  return sides;
}

Rank volume(const Sides& sides) { return std::accumulate(sides.begin(), sides.end(), 1, std::multiplies()); }

}  // namespace tutti::inline collective
