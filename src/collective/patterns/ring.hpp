#pragma once

#include "collective/slice.hpp"

namespace tutti::inline collective {

// Ranks in a circle, seen from one of them. Seen from a root, it numbers the ranks of a rooted pattern.
struct Ring {
  Rank size;
  Rank origin;

  // Distances run from 0 to `size`.
  Rank ahead(Rank distance) const { return distance >= size - origin ? origin - (size - distance) : origin + distance; }
  Rank behind(Rank distance) const { return ahead(size - distance); }
  Rank distance_to(Rank rank) const { return rank >= origin ? rank - origin : rank - origin + size; }
  Rank operator()(Rank distance) const { return ahead(distance); }
};

// Where blocks lie once the vector is turned so that block `ring.origin` comes first.
struct RotatedBlocks {
  Blocks blocks;
  Ring ring;

  // Where the turned vector starts in the original.
  Count seam() const { return blocks.start(ring.origin); }
  Count start(Rank position) const {
    const Rank before_wrap = ring.size - ring.origin;
    if (position <= before_wrap) return blocks.start(ring.origin + position) - seam();
    return blocks.start(ring.size) - seam() + blocks.start(position - before_wrap);
  }
  Slice of(Slice whole, Rank first, Rank count = 1) const {
    return whole.part(start(first), start(first + count) - start(first));
  }
};

}  // namespace tutti::inline collective
