#include "collective/algorithms/families.hpp"
#include "collective/moves/along_trees.hpp"
#include "collective/moves/burst.hpp"
#include "collective/moves/chosen_ranks.hpp"
#include "collective/moves/rearrange.hpp"
#include "collective/moves/subtree_blocks.hpp"

namespace tutti::inline collective {
namespace {

Steps scatter_direct(Call c) {
  if (!c.is_root()) {
    co_await c.recv(c.root, c.output);
    co_return;
  }
  Burst sends(c, c.parameter("window"));
  for (Rank to = 0; to < c.size; ++to) {
    if (to != c.root) co_await sends.send(to, c.input_blocks.of(c.input, to));
  }
  c.copy(c.input_blocks.of(c.input, c.rank), c.output);
  co_await sends.finish();
}

Steps scatter_down_tree(Call c, Count radix, bool nearest_first) {
  Tree tree = rooted(c, knomial_tree, radix);
  if (nearest_first) std::ranges::reverse(tree.children);
  const SubtreeBlocks blocks(c, tree, static_cast<Rank>(radix), c.output, c.input);
  blocks.for_wrapped_parts([&](Slice place, Slice leaving) { c.copy(place, leaving); });
  if (tree.parent) co_await c.recv(*tree.parent, blocks.subtree(c.rank));
  Burst sends(c, radix - 1, tree.children.size());
  for (const Rank child : tree.children) co_await sends.send(child, blocks.subtree(child));
  co_await sends.finish();
  c.copy(blocks.own(), c.output);
}

Steps scatter_two_level(Call c) {
  const Rank position = acting_position(c);
  const Rank top = c.layout().member(c.layout().node_of(c.root), position);
  const bool acts = c.layout().position_of(c.rank) == position;
  ChosenRanks chosen;
  const Count block = c.output.count;
  NodeOrder order(c, Blocks::equal(block));
  const Slice all = c.is_root() ? order.staging(c.input) : c.scratch(c.rank == top ? c.size * block : 0);
  const Slice local = c.rank == top ? order.nodes().of(all, c.layout().node_of(top))
                                    : c.scratch(acts ? c.node().layout.size() * block : 0);
  if (c.is_root()) order.pack(c.input, all);
  if (c.rank != top && c.is_root()) co_await c.send(top, all);
  if (c.rank == top && !c.is_root()) co_await c.recv(c.root, all);
  if (acts) {
    Operands to_nodes{.output = local, .root = c.layout().node_of(top)};
    if (c.rank == top) to_nodes.input = all;
    if (c.rank == top) to_nodes.input_blocks = order.nodes();
    co_await c.phase(c.layout().uniform() ? "inter" : "uneven", chosen.across_nodes(c), to_nodes);
  }
  // In place, the root's block comes back to it, and must not be written into the send buffer.
  const bool comes_back = c.output.overlaps(c.input) && !c.output.overlaps(local);
  co_await c.phase("intra", c.node(), {local, comes_back ? c.scratch(block) : c.output, position});
}

}  // namespace

Family scatter_algorithms() {
  using enum Collective;
  const Family for_any_counts = {
      {.name = "direct",
       .body = scatter_direct,
       .summary = "The root sends straight to everyone",
       .origin = origins::folklore,
       .rounds = "1",
       .bytes = "n (P - 1)",
       .parameters = {takes::window(0, {0, 1, 8})},
       .aliases = {{"linear"}}},
  };
  const Family for_equal_counts = {
      {.name = "binomial",
       .body = [](Call c) { return scatter_down_tree(c, 2, c.parameter("nearest_first") != 0); },
       .summary = "Subtrees' blocks descend a binomial tree",
       .origin = origins::folklore,
       .rounds = "log2 P",
       .bytes = "n (P - 1)",
       .parameters = {takes::flag("nearest_first")}},
      {.name = "knomial",
       .body = [](Call c) { return scatter_down_tree(c, c.parameter("radix"), false); },
       .summary = "Subtrees' blocks descend a k-nomial tree",
       .origin = origins::folklore,
       .rounds = "logk P",
       .bytes = "n (P - 1)",
       .parameters = {takes::radix(4)}},
      {.name = "two_level",
       .body = scatter_two_level,
       .summary = "Scatters to the leaders, by inter, or by uneven if the nodes differ in size; then in each node. "
                  "With at_root, equal nodes are led from the root's position",
       .origin = "MVAPICH2",
       .rounds = "inter + intra",
       .bytes = "inter + intra",
       .parameters = {takes::flag("at_root")},
       .phases = {{"inter", scatter}, {"intra", scatter}, {"uneven", scatterv, "direct"}}},
  };
  return in_place(for_collectives({scatter, scatterv}, for_any_counts) + for_collectives({scatter}, for_equal_counts));
}

}  // namespace tutti::inline collective
