#pragma once

#include <bit>

#include "collective/patterns/ring.hpp"

namespace tutti::inline collective {

// The rounds 1 ... size - 1 in which every rank meets every other once.
struct Rounds {
  struct Peers {
    Rank to;
    Rank from;
  };

  Ring ring;
  bool mutual;

  // Sends ahead and receives from behind.
  static Rounds shifted(Rank size, Rank rank) { return {{size, rank}, false}; }
  // Both with the same partner where a power of two of ranks allows it, and otherwise shifted.
  static Rounds pairwise(Rank size, Rank rank) { return {{size, rank}, std::has_single_bit(to_size(size))}; }

  Peers operator[](Rank round) const {
    return mutual ? Peers{ring.origin ^ round, ring.origin ^ round} : Peers{ring.ahead(round), ring.behind(round)};
  }
};

}  // namespace tutti::inline collective
