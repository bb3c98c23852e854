#pragma once

#include "collective/call.hpp"

namespace tutti::inline collective {

// A group of any of a call's ranks, each taken for a node of its own. The group lasts as long as this object.
class ChosenRanks {
 public:
  // This rank is member `own`, and member i is rank_of(i).
  template <typename Naming>
  Group choose(const Call& c, Rank members, Rank own, Scope scope, Naming rank_of) {
    const Group all = c.everyone();
    for (Rank member = 0; member < members; ++member) table_.push_back(all.in_communicator(rank_of(member)));
    return {.layout = Layout::in_blocks(members, 1), .scope = scope, .rank = own, .table = table_.data()};
  }

  // Call::across_nodes() for any position in a uniform layout, blocked or not.
  Group across_nodes(const Call& c) {
    const Layout& layout = c.layout();
    if (c.is_leader() || layout.blocked()) return c.across_nodes();
    return choose(c, layout.nodes(), layout.node_of(c.rank), Scope::leaders,
                  [&](Node node) { return layout.member(node, layout.position_of(c.rank)); });
  }

 private:
  FrameVector<Rank> table_;
};

// The position of the ranks that act for their nodes: the root's, if `at_root` is set and every node has one there.
inline Rank acting_position(const Call& c) {
  return c.parameter("at_root") != 0 && c.layout().uniform() ? c.layout().position_of(c.root) : 0;
}

}  // namespace tutti::inline collective
