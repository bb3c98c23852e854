#pragma once

#include <string>
#include <vector>

#include "collective/spec.hpp"

namespace tutti::inline verify {

// A rule for putting any number of ranks on nodes.
struct Spread {
  enum class Kind : std::uint8_t {
    blocked,    // `width` consecutive ranks on each node
    cyclic,     // dealt in turn to `width` nodes
    uneven,     // consecutive ranks, from 1 to `width` on each node
    scattered,  // in no order, on up to `width` nodes
  };
  Kind kind = Kind::blocked;
  Rank width = 1;

  std::vector<std::int32_t> hosts(Rank ranks) const;
  bool operator==(const Spread&) const = default;
};

// One call of a collective, for all its ranks.
struct Case {
  Collective collective = Collective::barrier;
  Spec spec;  // auto leaves the choice to the selector
  Rank ranks = 1;
  Spread spread;
  Rank root = 0;
  Count count = 0;  // elements in the vector, or in one block
  Bytes element_bytes = 1;
  // If not 0, picks blocks of differing sizes, from empty to twice `count`. For collectives that allow them.
  std::uint32_t raggedness = 0;
  bool in_place = false;
  bool commutative = true;
  bool builtin_operation = true;

  // Elements in a rank's block, and in the block that an alltoall moves between two ranks.
  Count block(Rank rank) const;
  Count block(Rank from, Rank to) const;
  // `layout` is that of spread.hosts(ranks).
  Shape shape(Layout layout) const;
  // "3 ranks on nodes 0 0 1, root 2, 5 elements of 4 bytes, in place"
  std::string text() const;
  bool operator==(const Case&) const = default;
};

// Spreads the bits of a number. The same on every platform, unlike the standard distributions, so that sweeps repeat.
constexpr std::uint64_t mixed_bits(std::uint64_t number) {
  for (int round = 0; round < 3; ++round) number = (number ^ (number >> 29)) * 0x9e3779b97f4a7c15 + 1;
  return number >> 16;
}

}  // namespace tutti::inline verify
