#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "support/units.hpp"

namespace tutti::inline collective {

using Node = std::int32_t;  // within one group of ranks, numbered by lowest rank

class NodeTable;

// Which ranks of a group share a node. A small value: either arithmetic, or a view of a NodeTable.
// A node's leader is its lowest rank.
class Layout {
 public:
  Layout() = default;
  // Consecutive ranks fill each node in turn; the last node may be short.
  static Layout in_blocks(Rank size, Rank per_node) { return {size, std::min(size, per_node), nullptr}; }

  Rank size() const { return size_; }
  Node nodes() const;
  Node node_of(Rank rank) const;
  Rank position_of(Rank rank) const;  // among the ranks of its node
  Rank ranks_on(Node node) const { return ranks_before(node + 1) - ranks_before(node); }
  Rank ranks_before(Node node) const;  // on nodes 0 ... node - 1
  Rank member(Node node, Rank position) const;
  Rank leader(Node node) const { return member(node, 0); }
  Rank most_per_node() const { return most_per_node_; }

  bool uniform() const { return std::int64_t{nodes()} * most_per_node_ == size_; }
  bool blocked() const;  // the ranks of each node are consecutive

  bool operator==(const Layout&) const = default;

 private:
  friend class NodeTable;
  friend struct Group;
  Layout(Rank size, Rank most_per_node, const NodeTable* table)
      : size_(size), most_per_node_(most_per_node), table_(table) {}

  Rank size_ = 1;
  Rank most_per_node_ = 1;
  const NodeTable* table_ = nullptr;
};

// Owns the tables of an arbitrary placement, and must outlive the layouts that it gives out.
class NodeTable {
 public:
  // Ranks with equal labels share a node.
  explicit NodeTable(std::span<const std::int32_t> host_of_rank);
  NodeTable(const NodeTable&) = delete;
  NodeTable& operator=(const NodeTable&) = delete;

  Layout layout() const { return layout_; }

 private:
  friend class Layout;
  friend struct Group;
  std::vector<Node> node_of_;
  std::vector<Rank> position_of_;
  std::vector<Rank> members_;  // node by node
  std::vector<Rank> leaders_;
  std::vector<Rank> ranks_before_;
  bool blocked_ = true;
  Layout layout_;
};

inline Node Layout::nodes() const {
  return table_ ? static_cast<Node>(table_->leaders_.size()) : (size_ - 1) / most_per_node_ + 1;
}
inline Node Layout::node_of(Rank rank) const {
  return table_ ? table_->node_of_[to_size(rank)] : rank / most_per_node_;
}
inline Rank Layout::position_of(Rank rank) const {
  return table_ ? table_->position_of_[to_size(rank)] : rank % most_per_node_;
}
inline Rank Layout::ranks_before(Node node) const {
  return table_ ? table_->ranks_before_[to_size(node)] : std::min(size_, node * most_per_node_);
}
inline Rank Layout::member(Node node, Rank position) const {
  return table_ ? table_->members_[to_size(ranks_before(node) + position)] : node * most_per_node_ + position;
}
inline bool Layout::blocked() const { return table_ == nullptr || table_->blocked_; }

}  // namespace tutti::inline collective
