#pragma once

#include <absl/container/btree_map.h>

#include "world/heap.hpp"

namespace tutti {

// The bytes of one buffer of a collective call. They are kept as views of other payloads, so a broadcast to a thousand
// ranks holds its data once. A buffer that is written in many tiny parts turns into plain memory, which is then
// cheaper.
class Contents {
 public:
  // `expected_size` saves regrowing; it may be 0.
  explicit Contents(Heap& heap, Bytes expected_size = 0) : heap_(&heap), extent_(expected_size) {}

  // Every byte must have been written.
  Rope read(Bytes offset, Bytes length) const;
  // Cheaper, but nothing may be written afterwards.
  Rope read_last(Bytes offset, Bytes length) const;
  void write(Bytes offset, const Rope& data);

 private:
  void write_views(Bytes offset, Bytes end, const Rope& data);
  void make_plain();

  Heap* heap_;
  Bytes extent_;
  int tiny_writes_ = 0;
  absl::btree_map<Bytes, Piece> views_;  // by offset, disjoint
  Piece plain_;                          // in their stead
};

}  // namespace tutti
