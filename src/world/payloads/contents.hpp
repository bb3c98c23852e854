#pragma once

#include <absl/container/btree_map.h>

#include "world/payloads/arena.hpp"

namespace tutti::world {

// The bytes of one buffer of a collective call. They are kept as views of other payloads, so a broadcast to a thousand
// ranks holds its data once. A buffer that is written in many tiny parts turns into plain memory, which is then
// cheaper.
class Contents {
 public:
  // `expected_size` saves regrowing; it may be 0.
  explicit Contents(PayloadArena& arena, Bytes expected_size = 0) : arena_(&arena), extent_(expected_size) {}

  // Every byte must have been written.
  Rope read(Bytes offset, Bytes length);
  // Cheaper, but nothing may be written afterwards.
  Rope read_last(Bytes offset, Bytes length);
  void write(Bytes offset, const Rope& data);

 private:
  using Views = absl::btree_map<Bytes, Piece>;  // by offset, disjoint
  struct Write {
    Bytes offset;
    Piece piece;

    Bytes end() const { return offset + piece.size(); }
  };

  void add_to_run(Write write);
  void file_run();
  Views::iterator clear(Bytes offset, Bytes end);
  void make_plain();

  PayloadArena* arena_;
  Bytes extent_;
  int tiny_writes_ = 0;
  Views views_;
  // The latest writes, which lie side by side, upwards or downwards. Most reads are of those, and need no search.
  absl::InlinedVector<Write, 1> run_;
  Piece plain_;  // in their stead
};

}  // namespace tutti::world
