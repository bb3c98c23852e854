#pragma once

#include "collective/call.hpp"

namespace tutti::inline collective {

// Copies `from` so that its element `seam` comes first.
inline void rotate(const Call& c, Slice from, Count seam, Slice to) {
  c.copy(from.from(seam), to.first(from.count - seam));
  c.copy(from.first(seam), to.from(from.count - seam));
}
inline void rotate_back(const Call& c, Slice from, Count seam, Slice to) { rotate(c, from, from.count - seam, to); }

// Copies a matrix of equal cells, stored row by row, so that it is stored column by column.
void transpose(const Call& c, Slice from, Rank rows, Rank columns, Slice to);

// The blocks of a call, put in the order of their nodes. With a blocked layout that is the order which they have.
class NodeOrder {
 public:
  NodeOrder(const Call& call, Blocks blocks) : call_(&call), blocks_(blocks) {}

  // One block per node. Like members(), it lasts as long as this object.
  Blocks nodes();
  // The blocks of this rank's node.
  Blocks members();

  // A buffer for all blocks in node order: `by_rank` itself if that will do.
  Slice staging(Slice by_rank) const { return call_->layout().blocked() ? by_rank : call_->scratch(by_rank.count); }
  void pack(Slice by_rank, Slice by_node) const;
  void unpack(Slice by_node, Slice by_rank) const;

 private:
  template <typename Visit>
  void for_each_block(Visit visit) const;

  const Call* call_;
  Blocks blocks_;
  FrameVector<Count> node_starts_;
  FrameVector<Count> member_starts_;
};

}  // namespace tutti::inline collective
