#pragma once

#include <bit>

#include "support/units.hpp"

// A choice is made for a class of sizes, so that a program whose sizes all differ needs few searches.
namespace tutti::search {

// Below this, a class is a whole doubling.
inline constexpr Bytes least_finely_classed = 64;

// Where all algorithms are estimated: a power of two itself, and else the middle of the doubling.
constexpr Bytes coarse_size(Bytes bytes) {
  const auto top = static_cast<Bytes>(std::bit_ceil(to_size(bytes)));
  return top <= least_finely_classed || top == bytes ? top : top / 4 * 3;
}

// Where the best of them are compared: a doubling has four steps, and the middle of each stands for what lies between
// them. The steps themselves are classes of their own, since protocols change at such sizes.
constexpr Bytes fine_size(Bytes bytes) {
  if (bytes <= least_finely_classed) return coarse_size(bytes);
  const auto step = static_cast<Bytes>(std::bit_floor(to_size(bytes))) / 4;
  return bytes % step == 0 ? bytes : bytes - bytes % step + step / 2;
}

// The least size of the class above.
constexpr Bytes next_class(Bytes bytes) {
  if (bytes <= least_finely_classed) return coarse_size(bytes) + 1;
  const auto step = static_cast<Bytes>(std::bit_floor(to_size(bytes))) / 4;
  return bytes % step == 0 ? bytes + 1 : bytes - bytes % step + step;
}

}  // namespace tutti::search
