#include "collective/group.hpp"

namespace tutti::inline collective {

Group Group::everyone() const {
  Group same = *this;
  if (scope == Scope::call) same.scope = Scope::everyone;
  return same;
}

// Only a whole communicator has a NodeTable, so a table never has to be composed with another.
Group Group::node() const {
  const Node node = layout.node_of(rank);
  const Rank size = layout.ranks_on(node);
  const Rank* members = layout.table_ ? layout.table_->members_.data() : table;
  return {Layout::in_blocks(size, size),
          Scope::node,
          layout.position_of(rank),
          first + stride * layout.ranks_before(node),
          stride,
          members};
}

Group Group::across_nodes() const {
  const Layout one_per_node = Layout::in_blocks(layout.nodes(), 1);
  const Node node = layout.node_of(rank);
  if (layout.table_) return {one_per_node, Scope::leaders, node, 0, 1, layout.table_->leaders_.data()};
  return {
      one_per_node, Scope::leaders, node, first + stride * layout.position_of(rank), stride * layout.most_per_node(),
      table};
}

}  // namespace tutti::inline collective
