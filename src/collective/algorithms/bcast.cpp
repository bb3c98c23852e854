#include "collective/algorithms/families.hpp"
#include "collective/moves/across_cubes.hpp"
#include "collective/moves/along_trees.hpp"
#include "collective/moves/around_rings.hpp"

namespace tutti::inline collective {
namespace {

// `sends` of a rank's children are served at a time; zero means all.
Steps bcast_down(const Call& c, Tree tree, Count sends = 0) {
  return pass_down(c, std::move(tree), c.output, {c.parameter("segment"), c.parameter("window"), sends});
}

Steps bcast_knomial(Call c) {
  const Count radix = c.parameter("radix");
  return bcast_down(c, rooted(c, knomial_tree, radix), radix - 1);
}

Steps bcast_split_binary_tree(Call c) {
  const Ring from_root{c.size, c.root};
  const Rank v = from_root.distance_to(c.rank);
  const Bytes segment = c.parameter("segment");
  const auto half_of = [&](Rank number) { return Blocks::even(c.output.count, 2).of(c.output, (number + 1) % 2); };
  const auto subtree = [&] { return pass_down(c, rooted(c, interleaved_binary_tree), half_of(v), {segment, 2, 1}); };

  if (v == 0) {
    const Count all = segments_of(c, half_of(1).count, segment).count();
    const Count rounds = c.begin_loop(all);
    for (Count s = 0; s < rounds; ++s) {
      c.begin_round();
      for (Rank child = 1; child < std::min(3, c.size); ++child) {
        const Segments segments = segments_of(c, half_of(child).count, segment).without(all - rounds);
        if (segments.has(s)) co_await c.send(from_root(child), half_of(child).part(segments[s]));
      }
    }
    if (c.size % 2 == 0) co_await c.send(from_root(c.size - 1), half_of(2));
    co_return;
  }
  co_await subtree();
  const Rank partner = v % 2 == 1 ? v + 1 : v - 1;
  if (partner == c.size) {
    co_await c.recv(c.root, half_of(partner));
  } else {
    co_await c.exchange(from_root(partner), half_of(v), from_root(partner), half_of(partner));
  }
}

Steps bcast_scatter_doubling_allgather(Call c) {
  const Ring from_root{c.size, c.root};
  const Blocks pieces = Blocks::rounded_up(c.output.count, c.size);
  const Slice sink = c.scratch(c.is_root() ? (c.output.count + 1) / 2 : 0);
  co_await scatter_pieces(c, c.output, pieces);
  co_await doubling_allgather(c, from_root, from_root.distance_to(c.rank), c.output, pieces, sink);
}

Steps bcast_scatter_ring_allgather(Call c) {
  const Blocks pieces = Blocks::rounded_up(c.output.count, c.size);
  const Slice sink = c.scratch(c.is_root() ? pieces.unit : 0);
  co_await scatter_pieces(c, c.output, pieces);
  co_await ring_allgather(c, c.output, pieces, Ring{c.size, c.root}.distance_to(c.rank), sink);
}

}  // namespace

Family bcast_algorithms() {
  const Parameter whole = takes::segment(0);
  const Parameter window = takes::window(2);  // of receives
  const Family family = {
      {.name = "binomial",
       .body = [](Call c) { return bcast_down(c, rooted(c, knomial_tree, 2), 1); },
       .summary = "A binomial tree that serves the farthest child first",
       .origin = origins::folklore,
       .rounds = "log2 P",
       .bytes = "n log2 P",
       .parameters = {whole, window}},
      {.name = "binomial_doubling",
       .body = [](Call c) { return bcast_down(c, rooted(c, doubling_tree)); },
       .summary = "A binomial tree whose distances double on the way down",
       .origin = "Open MPI",
       .rounds = "log2 P",
       .bytes = "n log2 P",
       .parameters = {whole, window}},
      {.name = "knomial",
       .body = bcast_knomial,
       .summary = "A k-nomial tree that serves k - 1 children at a time",
       .origin = "MVAPICH2",
       .rounds = "logk P",
       .bytes = "n (k - 1) logk P",
       .parameters = {takes::radix(4), whole, window}},
      {.name = "linear",
       .body = [](Call c) { return bcast_down(c, rooted(c, flat_tree)); },
       .summary = "The root sends to everyone at once",
       .origin = origins::folklore,
       .rounds = "S",
       .bytes = "n (P - 1)",
       .parameters = {whole, window},
       .aliases = {{"shmem", "segment=8KiB"}}},
      {.name = "serial",
       .body = [](Call c) { return pass_down(c, rooted(c, flat_tree), c.output, {.sends = 1}); },
       .summary = "The root sends to one rank after another",
       .origin = origins::folklore,
       .rounds = "P - 1",
       .bytes = "n (P - 1)"},
      {.name = "chain",
       .body = [](Call c) { return bcast_down(c, rooted(c, chain_tree, c.parameter("fanout"))); },
       .summary = "The root feeds several chains of consecutive ranks",
       .origin = "Open MPI",
       .rounds = "P / fanout + S - 1",
       .bytes = "n fanout",
       .parameters = {takes::fanout(4), whole, window}},
      {.name = "pipeline",
       .body = [](Call c) { return bcast_down(c, rooted(c, chain_tree, 1)); },
       .summary = "Segments flow along one chain of all ranks",
       .origin = origins::folklore,
       .rounds = "P + S - 2",
       .bytes = "n",
       .parameters = {takes::segment(8 * KiB), window}},
      {.name = "binary_tree",
       .body = [](Call c) { return bcast_down(c, rooted(c, interleaved_binary_tree)); },
       .summary = "A binary tree with the odd ranks in one half and the even ranks in the other",
       .origin = "Open MPI",
       .rounds = "log2 P + S - 1",
       .bytes = "2 n",
       .parameters = {whole, window}},
      {.name = "heap_tree",
       .body = [](Call c) { return bcast_down(c, rooted(c, heap_tree, c.parameter("radix"))); },
       .summary = "Segments flow down a k-ary tree that is numbered level by level",
       .origin = origins::folklore,
       .rounds = "logk P + S - 1",
       .bytes = "n k",
       .parameters = {takes::radix(2), takes::segment(8 * KiB), window}},
      {.name = "split_binary_tree",
       .body = bcast_split_binary_tree,
       .summary = "Each half of a binary tree gets half of the message, and ranks swap halves at the end",
       .origin = "Open MPI",
       .rounds = "2 log2 P + S",
       .bytes = "3 n / 2",
       .parameters = {whole}},
      {.name = "double_binary_tree",
       .body = [](Call c) { return stream_through_twin_trees(c, Flow::down); },
       .summary = "Two binary trees carry half each; the inner ranks of one are leaves of the other",
       .origin = origins::two_trees,
       .rounds = "log2 P + S / 2",
       .bytes = "n",
       .parameters = {takes::segment(32 * KiB)}},
      {.name = "scatter_doubling_allgather",
       .body = bcast_scatter_doubling_allgather,
       .summary = "Scatters pieces down a binomial tree, and gathers them by recursive doubling",
       .origin = origins::mpich_paper,
       .rounds = "2 log2 P",
       .bytes = "2 n (P - 1) / P"},
      {.name = "scatter_ring_allgather",
       .body = bcast_scatter_ring_allgather,
       .summary = "Scatters pieces down a binomial tree, and passes them round a ring",
       .origin = "Barnett, Gupta, Payne, Shuler, van de Geijn and Watts 1994",
       .rounds = "log2 P + P - 1",
       .bytes = "2 n (P - 1) / P"},
  };
  return for_collectives({Collective::bcast}, family);
}

}  // namespace tutti::inline collective
