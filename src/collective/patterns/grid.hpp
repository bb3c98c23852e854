#pragma once

#include "collective/frame_pool.hpp"
#include "support/units.hpp"

namespace tutti::inline collective {

// The sides of a grid of ranks; along the first they are consecutive.
using Sides = FrameVector<Rank>;

// Exactly `size` ranks in two or three dimensions, as square as its divisors allow.
Sides mesh_sides(Rank size, int dimensions);
// As many of `size` ranks as fit sides of `radix` and a shorter last one. That is over half of them.
Sides radix_sides(Rank size, Rank radix);
Rank volume(const Sides& sides);

// The ranks that differ from `rank` along one side of a grid only.
struct Line {
  Rank rank;
  Rank stride;  // the product of the sides before this one
  Rank length;

  Rank own_place() const { return rank / stride % length; }
  Rank at(Rank place) const { return rank + (place - own_place()) * stride; }
};

}  // namespace tutti::inline collective
