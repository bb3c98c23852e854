#include "collective/algorithms/families.hpp"
#include "collective/moves/across_cubes.hpp"
#include "collective/moves/along_trees.hpp"

namespace tutti::inline collective {
namespace {

// Takes the result from the rank where it came together to the root.
Wait forward_to_root(const Call& c, Rank holder, Slice result) {
  if (holder == c.root) return {};
  if (c.rank == holder) return c.send(c.root, result);
  return c.is_root() ? c.recv(holder, c.output) : Wait{};
}

// Where a rank that gathers operands keeps their sum.
Slice room_for_sums(const Call& c) { return c.is_root() ? c.output : c.scratch(c.input.count); }

// Reduces up a tree whose top is not the root, as the order of operands may demand.
Steps reduce_by_way_of(Call c, Rank top, Tree tree, Pace pace) {
  Call climb = c;
  if (c.rank == top) climb.output = room_for_sums(c);
  Steps climbing = combine_up(climb, std::move(tree), pace);
  co_await climbing;
  co_await forward_to_root(c, top, climb.output);
}

// `window` limits a leaf's sends; zero makes them blocking.
Pace pipelined(const Call& c, Count receives = 2) {
  return {c.parameter("segment"), receives, std::max<Count>(1, c.parameter("window"))};
}

Steps reduce_binomial(Call c) {
  constexpr Pace one_by_one{.sends = 1};
  if (c.shape().commutative || c.root == 0) return combine_up(c, rooted(c, knomial_tree, 2), one_by_one);
  return reduce_by_way_of(c, 0, knomial_tree(c.rank, c.size, 2), one_by_one);
}

// The root works outward from its own operand, so that what it has combined is always a run of consecutive ranks.
Steps reduce_linear(Call c) {
  Tree tree = rooted(c, flat_tree);
  if (c.is_root()) std::ranges::rotate(tree.children, tree.children.end() - c.root);
  if (c.is_root()) std::reverse(tree.children.begin() + c.root, tree.children.end());
  return combine_up(c, std::move(tree), {.receives = c.parameter("window"), .sends = 1});
}

Steps reduce_chain(Call c) {
  const Count chains = std::clamp<Count>(c.size / c.parameter("length"), 1, c.parameter("fanout"));
  Tree tree = rooted(c, chain_tree, chains);
  std::ranges::reverse(tree.children);  // the root takes the first chain first
  return combine_up(c, std::move(tree), pipelined(c));
}

Steps reduce_knomial(Call c) {
  Tree tree = rooted(c, knomial_tree, c.parameter("radix"));
  const Pace pace = pipelined(c, std::max<Count>(2, std::ssize(tree.children)));
  return combine_up(c, std::move(tree), pace);
}

// Recursive halving, and then the same rounds backward, in which whoever is on the far side from the root hands over.
template <typename Pieces>
Steps reduce_by_halves(Call c, Fold fold, Folding folding, Pieces pieces) {
  const bool stays = !fold.sits_out(c.rank);
  const Slice sums = stays || folding == Folding::by_halves ? room_for_sums(c) : c.output;
  if (fold.is_paired(c.rank)) co_await fold_pair(c, fold, folding, sums);
  if (!stays && !c.is_root()) co_return;

  const Rank me = stays ? fold.member(c.rank) : 0;
  const Halving rounds = halving<NearFirst>(fold, me, pieces);
  if (stays) co_await reduce_by_halving(c, rounds, fold.is_paired(c.rank) ? sums : c.input, sums);

  // A root that sat out takes the place of rank 0.
  const bool root_sat_out = fold.sits_out(c.root);
  if (root_sat_out && me == 0) {
    const Slice piece = sums.part(rounds.back().kept);
    const Wait handed_over = stays ? c.send(c.root, piece) : c.recv(0, piece);
    co_await handed_over;
    if (stays) co_return;
  }
  const Rank apart = me ^ (root_sat_out ? 0 : fold.member(c.root));
  for (std::size_t round = rounds.size(); round-- > 0;) {
    const Split& split = rounds[round];
    const Rank partner = root_sat_out && split.partner == 0 ? c.root : split.partner;
    if (apart >> round != 0) {
      co_await c.send(partner, sums.part(split.kept));
      co_return;
    }
    co_await c.recv(partner, sums.part(split.given));
  }
}

Steps reduce_scatter_gather(Call c) {
  const Fold fold(c.size, Fold::even);
  return reduce_by_halves(c, fold, Folding::whole, Blocks::rounded_down(c.input.count, fold.members()));
}

Steps reduce_rabenseifner(Call c) {
  const Fold fold(c.size, Fold::even);
  return reduce_by_halves(c, fold, Folding::by_halves, RepeatedHalves{c.input.count, fold.members()});
}

Steps reduce_two_level(Call c) {
  const Rank top = c.parameter("via_first") != 0 ? 0 : c.leader_of(c.root);
  const bool alone = c.node().layout.size() == 1;
  const Slice sums = c.rank == top || (c.is_leader() && !alone) ? room_for_sums(c) : Slice{};
  if (!alone) co_await c.phase("intra", c.node(), {c.input, sums});
  if (c.is_leader()) {
    const Operands of_nodes{alone ? c.input : sums, c.rank == top ? sums : Slice{}, c.layout().node_of(top)};
    co_await c.phase("inter", c.across_nodes(), of_nodes);
  }
  co_await forward_to_root(c, top, sums);
}

Steps reduce_two_level_root_last(Call c) {
  const bool with_root = c.leader_of(c.rank) == c.leader_of(c.root);
  const Slice sums = c.is_leader() ? room_for_sums(c) : Slice{};
  if (!with_root) co_await c.phase("intra", c.node(), {c.input, sums});
  if (c.is_leader()) {
    const Operands of_nodes{with_root ? c.input : sums, with_root ? sums : Slice{}, c.layout().node_of(c.root)};
    co_await c.phase("inter", c.across_nodes(), of_nodes);
  }
  const Operands with_the_rest{c.is_leader() ? sums : c.input, c.output, c.layout().position_of(c.root)};
  if (with_root) co_await c.phase("intra", c.node(), with_the_rest);
}

// All ranks must agree on whether they work in place, and only the root could.
Steps reduce_by_allreduce(Call c) {
  const Slice sums = c.is_root() && !c.input.overlaps(c.output) ? c.output : c.scratch(c.input.count);
  co_await c.phase("allreduce", c.everyone(), {c.input, sums});
  if (c.is_root()) c.copy(sums, c.output);
}

}  // namespace

Family reduce_algorithms() {
  using enum Collective;
  const Parameter whole = takes::segment(0);
  const Parameter window = takes::window(0);
  Family family = {
      {.name = "binomial",
       .body = reduce_binomial,
       .summary = "Whole vectors climb a binomial tree, by way of rank 0 if their order matters",
       .origin = origins::mpich_paper,
       .rounds = "log2 P",
       .bytes = "n log2 P"},
      {.name = "linear",
       .body = reduce_linear,
       .summary = "Everyone sends to the root, which combines in rank order",
       .origin = origins::folklore,
       .rounds = "(P - 1) / window",
       .bytes = "n (P - 1)",
       .parameters = {takes::window(1, {1, 0})},
       .aliases = {{"shmem", "window=0"}}},
      {.name = "knomial",
       .body = reduce_knomial,
       .summary = "A k-nomial tree in which a parent receives from all its children at once",
       .origin = "MVAPICH2",
       .rounds = "logk P",
       .bytes = "n (k - 1) logk P",
       .parameters = {takes::radix(4), whole, window},
       .needs = {needs::commutative}},
      {.name = "segmented_binomial",
       .body = [](Call c) { return combine_up(c, rooted(c, knomial_tree, 2), pipelined(c)); },
       .summary = "Segments climb a binomial tree",
       .origin = "Open MPI",
       .rounds = "S log2 P",
       .bytes = "n log2 P",
       .parameters = {takes::segment(32 * KiB), window},
       .needs = {needs::commutative}},
      {.name = "chain",
       .body = reduce_chain,
       .summary = "Several chains of consecutive ranks feed the root: fanout of them, but at most P / length",
       .origin = "Open MPI",
       .rounds = "P / fanout + S fanout / 2",
       .bytes = "n fanout",
       .parameters = {takes::fanout(4), whole, window, {"length", 1, 1, 1024}},
       .needs = {needs::commutative}},
      {.name = "pipeline",
       .body = [](Call c) { return combine_up(c, rooted(c, chain_tree, 1), pipelined(c, c.parameter("receives"))); },
       .summary = "Segments flow along one chain of all ranks",
       .origin = origins::folklore,
       .rounds = "P + S - 2",
       .bytes = "n",
       .parameters = {takes::segment(8 * KiB), window, {"receives", 2, 0, Blocks::endless}},
       .needs = {needs::commutative}},
      {.name = "binary_tree",
       .body = [](Call c) { return combine_up(c, rooted(c, interleaved_binary_tree), pipelined(c)); },
       .summary = "A binary tree with the odd ranks in one half and the even ranks in the other",
       .origin = "Open MPI",
       .rounds = "log2 P + S - 1",
       .bytes = "2 n",
       .parameters = {whole, window},
       .needs = {needs::commutative}},
      {.name = "heap_tree",
       .body =
           [](Call c) {
             return combine_up(c, rooted(c, heap_tree, c.parameter("radix")), pipelined(c, c.parameter("radix")));
           },
       .summary = "Segments climb a k-ary tree that is numbered level by level",
       .origin = origins::folklore,
       .rounds = "logk P + S - 1",
       .bytes = "n k",
       .parameters = {takes::radix(2), takes::segment(8 * KiB), window},
       .needs = {needs::commutative}},
      {.name = "in_order_binary",
       .body = [](Call c) { return reduce_by_way_of(c, c.size - 1, in_order_tree(c.rank, c.size), pipelined(c)); },
       .summary = "A binary tree that keeps the order of operands; the last rank forwards the result",
       .origin = "Open MPI",
       .rounds = "log2 P + S",
       .bytes = "2 n",
       .parameters = {whole, window}},
      {.name = "double_binary_tree",
       .body = [](Call c) { return stream_through_twin_trees(c, Flow::up); },
       .summary = "Two binary trees carry half each; the inner ranks of one are leaves of the other",
       .origin = origins::two_trees,
       .rounds = "log2 P + S / 2",
       .bytes = "n",
       .parameters = {takes::segment(32 * KiB)},
       .needs = {needs::commutative}},
      {.name = "reduce_scatter_gather",
       .body = reduce_scatter_gather,
       .summary = "Recursive halving, then a binomial gather; surplus ranks first hand over whole vectors",
       .origin = origins::mpich_paper,
       .rounds = "2 log2 P",
       .bytes = "2 n (P - 1) / P"},
      {.name = "rabenseifner",
       .body = reduce_rabenseifner,
       .summary = "Recursive halving, then a binomial gather; surplus ranks first reduce half of a pair's vectors",
       .origin = origins::rabenseifner,
       .rounds = "2 log2 P",
       .bytes = "2 n (P - 1) / P"},
      {.name = "two_level",
       .body = reduce_two_level,
       .summary = "Reduces in each node, then among the leaders to the root's leader or, with via_first, to rank 0",
       .origin = "MVAPICH2",
       .rounds = "intra + inter",
       .bytes = "intra + inter",
       .parameters = {takes::flag("via_first")},
       .phases = {{"inter", reduce}, {"intra", reduce}},
       .needs = {needs::commutative}},
      {.name = "two_level_root_last",
       .body = reduce_two_level_root_last,
       .summary = "Reduces in the other nodes, then among the leaders, then in the root's node",
       .origin = "MPICH",
       .rounds = "2 intra + inter",
       .bytes = "intra + inter",
       .phases = {{"inter", reduce}, {"intra", reduce}},
       .needs = {needs::commutative}},
      {.name = "allreduce",
       .body = reduce_by_allreduce,
       .summary = "An allreduce, whose result only the root keeps",
       .origin = "MVAPICH2",
       .rounds = "allreduce",
       .bytes = "allreduce",
       .phases = {{"allreduce", allreduce, "rabenseifner"}}},
  };
  return for_collectives({reduce}, in_place(std::move(family)));
}

}  // namespace tutti::inline collective
