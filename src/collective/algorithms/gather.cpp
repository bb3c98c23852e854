#include "collective/algorithms/families.hpp"
#include "collective/moves/along_trees.hpp"
#include "collective/moves/burst.hpp"
#include "collective/moves/chosen_ranks.hpp"
#include "collective/moves/rearrange.hpp"
#include "collective/moves/subtree_blocks.hpp"

namespace tutti::inline collective {
namespace {

Steps gather_direct(Call c) {
  if (!c.is_root()) {
    co_await c.send(c.root, c.input);
    co_return;
  }
  c.copy(c.input, c.output_blocks.of(c.output, c.rank));
  Burst receives(c, c.parameter("window"));
  for (Rank from = 0; from < c.size; ++from) {
    if (from != c.root) co_await receives.recv(from, c.output_blocks.of(c.output, from));
  }
  co_await receives.finish();
}

Steps gather_linear_sync(Call c) {
  const Bytes segment = c.parameter("segment");
  const auto head_of = [&](Slice block) { return segments_of(c, block.count, segment).length(); };
  if (!c.is_root()) {
    co_await c.recv(c.root, {});
    co_await c.send(c.root, c.input.first(head_of(c.input)));
    co_await c.send(c.root, c.input.from(head_of(c.input)));
    co_return;
  }
  c.copy(c.input, c.output_blocks.of(c.output, c.rank));
  Batch head;
  Batch tails;
  for (Rank from = 0; from < c.size; ++from) {
    if (from == c.root) continue;
    const Slice block = c.output_blocks.of(c.output, from);
    c.post_recv(from, block.first(head_of(block)), head);
    co_await c.send(from, {});
    c.post_recv(from, block.from(head_of(block)), tails);
    co_await c.wait(head);
  }
  co_await c.wait(tails);
}

Steps gather_up_tree(Call c, Count radix) {
  const Tree tree = rooted(c, knomial_tree, radix);
  const SubtreeBlocks blocks(c, tree, static_cast<Rank>(radix), c.input, c.output);
  c.copy(c.input, blocks.own());
  Burst receives(c, radix - 1);
  for (auto child = tree.children.rbegin(); child != tree.children.rend(); ++child) {
    co_await receives.recv(*child, blocks.subtree(*child));
  }
  co_await receives.finish();
  if (tree.parent) co_await c.send(*tree.parent, blocks.subtree(c.rank));
  blocks.for_wrapped_parts([&](Slice place, Slice arrived) { c.copy(arrived, place); });
}

Steps gather_two_level(Call c) {
  const Rank position = acting_position(c);
  const Rank top = c.layout().member(c.layout().node_of(c.root), position);
  const bool acts = c.layout().position_of(c.rank) == position;
  ChosenRanks chosen;
  const Count block = c.input.count;
  NodeOrder order(c, Blocks::equal(block));
  const Slice all = c.is_root() ? order.staging(c.output) : c.scratch(c.rank == top ? c.size * block : 0);
  const Slice local = c.rank == top ? order.nodes().of(all, c.layout().node_of(top))
                                    : c.scratch(acts ? c.node().layout.size() * block : 0);
  co_await c.phase("intra", c.node(), {c.input, local, position});
  if (acts) {
    Operands of_nodes{.input = local, .root = c.layout().node_of(top)};
    if (c.rank == top) of_nodes.output = all;
    if (c.rank == top) of_nodes.output_blocks = order.nodes();
    co_await c.phase(c.layout().uniform() ? "inter" : "uneven", chosen.across_nodes(c), of_nodes);
  }
  if (c.rank == top && !c.is_root()) co_await c.send(c.root, all);
  if (c.rank != top && c.is_root()) co_await c.recv(top, all);
  if (c.is_root()) order.unpack(all, c.output);
}

}  // namespace

Family gather_algorithms() {
  using enum Collective;
  const Family for_any_counts = {
      {.name = "direct",
       .body = gather_direct,
       .summary = "Everyone sends straight to the root",
       .origin = origins::folklore,
       .rounds = "1",
       .bytes = "n (P - 1)",
       .parameters = {takes::window(0, {0, 1})},
       .aliases = {{"linear"}}},
      {.name = "linear_sync",
       .body = gather_linear_sync,
       .summary = "The root invites one rank after another, and moves on when its first segment has come",
       .origin = "Open MPI",
       .rounds = "2 P - 1",
       .bytes = "n (P - 1)",
       .parameters = {takes::segment(0)}},
  };
  const Family for_equal_counts = {
      {.name = "binomial",
       .body = [](Call c) { return gather_up_tree(c, 2); },
       .summary = "Subtrees' blocks climb a binomial tree",
       .origin = origins::folklore,
       .rounds = "log2 P",
       .bytes = "n (P - 1)"},
      {.name = "knomial",
       .body = [](Call c) { return gather_up_tree(c, c.parameter("radix")); },
       .summary = "Subtrees' blocks climb a k-nomial tree",
       .origin = origins::folklore,
       .rounds = "logk P",
       .bytes = "n (P - 1)",
       .parameters = {takes::radix(4)}},
      {.name = "two_level",
       .body = gather_two_level,
       .summary = "Gathers in each node, then among the leaders: by inter, or by uneven if the nodes differ in size. "
                  "With at_root, equal nodes are led from the root's position",
       .origin = "MVAPICH2",
       .rounds = "intra + inter",
       .bytes = "intra + inter",
       .parameters = {takes::flag("at_root")},
       .phases = {{"inter", gather}, {"intra", gather}, {"uneven", gatherv, "direct"}}},
  };
  return in_place(for_collectives({gather, gatherv}, for_any_counts) + for_collectives({gather}, for_equal_counts));
}

}  // namespace tutti::inline collective
