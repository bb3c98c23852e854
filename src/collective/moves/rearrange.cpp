#include "collective/moves/rearrange.hpp"

namespace tutti::inline collective {

void transpose(const Call& c, Slice from, Rank rows, Rank columns, Slice to) {
  if (rows == 1 || columns == 1) return c.copy(from, to);
  const Count cell = from.count / rows / columns;
  const Blocks cells = Blocks::equal(cell);
  if (rows <= columns) {
    for (Rank row = 0; row < rows; ++row) {
      c.copy_strided(cells.of(from, row * columns), cell, cells.of(to, row), rows * cell, columns);
    }
    return;
  }
  for (Rank column = 0; column < columns; ++column) {
    c.copy_strided(cells.of(from, column), columns * cell, cells.of(to, column * rows), cell, rows);
  }
}

// Calls visit(node, rank, where the rank's block lies in node order).
template <typename Visit>
void NodeOrder::for_each_block(Visit visit) const {
  const Layout& layout = call_->layout();
  Count start = 0;
  for (Node node = 0; node < layout.nodes(); ++node) {
    for (Rank position = 0; position < layout.ranks_on(node); ++position) {
      const Rank rank = layout.member(node, position);
      visit(node, rank, Span{start, blocks_.count(rank)});
      start += blocks_.count(rank);
    }
  }
}

Blocks NodeOrder::nodes() {
  const Layout& layout = call_->layout();
  if (blocks_.is_regular() && layout.uniform()) return Blocks::equal(blocks_.unit * layout.most_per_node());
  if (node_starts_.empty()) {
    node_starts_.resize(to_size(layout.nodes() + 1));
    for_each_block([&](Node node, Rank, Span span) { node_starts_[to_size(node + 1)] = span.start + span.count; });
  }
  return Blocks::starting_at(node_starts_.data());
}

Blocks NodeOrder::members() {
  if (blocks_.is_regular()) return Blocks::equal(blocks_.unit);
  const Layout& layout = call_->layout();
  const Node node = layout.node_of(call_->rank);
  member_starts_.assign(1, 0);
  for (Rank position = 0; position < layout.ranks_on(node); ++position) {
    member_starts_.push_back(member_starts_.back() + blocks_.count(layout.member(node, position)));
  }
  return Blocks::starting_at(member_starts_.data());
}

void NodeOrder::pack(Slice by_rank, Slice by_node) const {
  if (by_rank == by_node) return;
  for_each_block([&](Node, Rank rank, Span span) { call_->copy(blocks_.of(by_rank, rank), by_node.part(span)); });
}

void NodeOrder::unpack(Slice by_node, Slice by_rank) const {
  if (by_rank == by_node) return;
  for_each_block([&](Node, Rank rank, Span span) { call_->copy(by_node.part(span), blocks_.of(by_rank, rank)); });
}

}  // namespace tutti::inline collective
