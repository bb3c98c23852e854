#pragma once

#include <absl/container/flat_hash_map.h>

#include "world/heap.hpp"

namespace tutti::world {

// The same bytes, with each run of short pieces as one.
Rope join_short_pieces(const Rope& rope, Heap& heap);

// Keeps the data of one collective call from crumbling as it is forwarded again and again.
class Joiner {
 public:
  explicit Joiner(Heap& heap) : heap_(heap) {}

  // Joins short pieces. Ranks that hold the same ones, as in an allgather, get the same answer, and so share one copy.
  Rope join(Rope rope);

 private:
  struct Seen {
    Rope rope;  // keeps its addresses from being used again
    Rope joined;
  };

  Heap& heap_;
  absl::flat_hash_map<std::size_t, Seen> seen_;  // by a hash of the pieces
  std::size_t pieces_seen_ = 0;
  Bytes bytes_seen_ = 0;
};

}  // namespace tutti::world
