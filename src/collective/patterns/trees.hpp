#pragma once

#include <optional>

#include "collective/frame_pool.hpp"
#include "collective/layout.hpp"

namespace tutti::inline collective {

// One rank's place in a tree. Children come in the order in which a broadcast serves them; a reduction takes them
// from the back.
struct Tree {
  std::optional<Rank> parent;
  FrameVector<Rank> children;

  // Turns the numbers of a pattern into ranks.
  template <typename Naming>
  Tree renamed(Naming rank_of) && {
    if (parent) parent = rank_of(*parent);
    for (Rank& child : children) child = rank_of(child);
    return std::move(*this);
  }
  // Moves `root` and its subtree above `top`. This is the place of `rank`.
  Tree hoisted(Rank rank, Rank root, Rank top) &&;
};

// Each gives the place of v among the numbers below `size`, with 0 at the top.

Tree flat_tree(Rank v, Rank size);
// The parent is v with its lowest non-zero digit cleared, so each subtree is consecutive. Farthest child first.
Tree knomial_tree(Rank v, Rank size, Rank radix);
Rank knomial_subtree_size(Rank v, Rank size, Rank radix);
// The binomial tree in which the parent is v with its highest bit cleared. Nearest child first.
Tree doubling_tree(Rank v, Rank size);
// Children radix * v + 1 ... radix * v + radix.
Tree heap_tree(Rank v, Rank size, Rank radix);
// At depth d the children are v + 2^d and v + 2^(d+1): the odd numbers make one half of the tree, the even the other.
Tree interleaved_binary_tree(Rank v, Rank size);
// Up to `fanout` chains of consecutive numbers hang from the top, the longer ones first.
Tree chain_tree(Rank v, Rank size, Rank fanout);
// Two binary trees, 0 and 1, below the top. Every other number is a leaf in one of them at least.
Tree twin_tree(Rank v, Rank size, int which);

// A binary tree with size - 1 at the top, in which each subtree is consecutive and ends in its own top.
Tree in_order_tree(Rank v, Rank size);

// A tree of the nodes' leaders, with a tree of each node's ranks below its leader. Rank 0 is at the top.
template <typename Across, typename Inside>
Tree tree_of_nodes(const Layout& layout, Rank rank, Across across, Inside inside) {
  const Node node = layout.node_of(rank);
  Tree local = inside(layout.position_of(rank), layout.ranks_on(node)).renamed([&](Rank position) {
    return layout.member(node, position);
  });
  if (local.parent) return local;
  Tree tree = across(node, layout.nodes()).renamed([&](Node other) { return layout.leader(other); });
  tree.children.insert(tree.children.end(), local.children.begin(), local.children.end());
  return tree;
}

template <typename Pattern>
Rank depth_in(Pattern place_of, Rank v) {
  Rank depth = 0;
  for (std::optional<Rank> above = place_of(v).parent; above; above = place_of(*above).parent) ++depth;
  return depth;
}

}  // namespace tutti::inline collective
