#pragma once

#include <absl/container/flat_hash_map.h>

#include "world/payloads/arena.hpp"

namespace tutti::world {

// The same bytes, with each run of short pieces as one.
Rope coalesce_short_pieces(const Rope& rope, PayloadArena& arena);

// Keeps the data of one collective call from fragmenting as it is forwarded again and again.
class Coalescer {
 public:
  explicit Coalescer(PayloadArena& arena) : arena_(arena) {}

  // Merges short pieces. Ranks that hold the same ones, as in an allgather, get the same answer, and so share one copy.
  Rope coalesce(Rope rope);

 private:
  struct Seen {
    Rope rope;  // keeps its addresses from being used again
    Rope coalesced;
  };

  PayloadArena& arena_;
  absl::flat_hash_map<std::size_t, Seen> seen_;  // by a hash of the pieces
  std::size_t pieces_seen_ = 0;
  Bytes bytes_seen_ = 0;
};

}  // namespace tutti::world
