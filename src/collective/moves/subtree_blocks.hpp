#pragma once

#include "collective/call.hpp"
#include "collective/patterns/ring.hpp"
#include "collective/patterns/trees.hpp"

namespace tutti::inline collective {

// Where one rank of a k-nomial gather or scatter keeps the blocks of each subtree. The root and the leaves use the
// user's buffers, and the ranks between use scratch.
class SubtreeBlocks {
 public:
  // `own` is this rank's block, and `all` the root's buffer.
  SubtreeBlocks(const Call& c, const Tree& tree, Rank radix, Slice own, Slice all)
      : from_root_{c.size, c.root}, rank_(c.rank), radix_(radix), block_(own.count), held_(all) {
    if (!c.is_root()) {
      held_ = tree.children.empty() ? own : c.scratch(count_below(c.rank));
      return;
    }
    // The one subtree that runs past the last rank is not consecutive in the root's buffer.
    for (const Rank child : tree.children) {
      const Slice to_the_end = all.from(child * block_);
      if (count_below(child) <= to_the_end.count) continue;
      wrapping_child_ = child;
      wrapped_ = c.scratch(count_below(child));
    }
  }

  Slice subtree(Rank top) const {
    if (top == wrapping_child_) return wrapped_;
    const Rank position =
        rank_ == from_root_.origin ? top : from_root_.distance_to(top) - from_root_.distance_to(rank_);
    return held_.part(position * block_, count_below(top));
  }
  Slice own() const { return subtree(rank_).first(block_); }

  // Calls visit(part of the root's buffer, its stand-in in scratch) for both parts of a subtree that wraps.
  template <typename Visit>
  void for_wrapped_parts(Visit visit) const {
    if (!wrapping_child_) return;
    const Slice to_the_end = held_.from(*wrapping_child_ * block_);
    visit(to_the_end, wrapped_.first(to_the_end.count));
    visit(held_.first(wrapped_.count - to_the_end.count), wrapped_.from(to_the_end.count));
  }

 private:
  Count count_below(Rank top) const {
    return block_ * knomial_subtree_size(from_root_.distance_to(top), from_root_.size, radix_);
  }

  Ring from_root_;
  Rank rank_;
  Rank radix_;
  Count block_;
  Slice held_;
  std::optional<Rank> wrapping_child_;
  Slice wrapped_;
};

}  // namespace tutti::inline collective
