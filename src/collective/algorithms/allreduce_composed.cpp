#include "collective/algorithms/families.hpp"

namespace tutti::inline collective {
namespace {

Steps allreduce_reduce_bcast(Call c) {
  co_await c.phase("reduce", c.everyone(), {c.input, c.rank == 0 ? c.output : Slice{}});
  co_await c.phase("bcast", c.everyone(), {.output = c.output});
}

Steps allreduce_split(Call c) {
  const Blocks pieces = Blocks::even(c.input.count, c.size);
  const Slice own = pieces.of(c.output, c.rank);
  co_await c.phase("reduce_scatter", c.everyone(), {.input = c.input, .output = own, .input_blocks = pieces});
  co_await c.phase("allgather", c.everyone(), {.input = own, .output = c.output, .output_blocks = pieces});
}

Steps allreduce_allgather_reduce(Call c) {
  const Slice all = c.scratch(c.size * c.input.count);
  const Blocks vectors = Blocks::equal(c.input.count);
  co_await c.phase("allgather", c.everyone(), {c.input, all});
  for (Rank rank = 1; rank < c.size; ++rank)
    c.reduce(rank == 1 ? vectors.of(all, 0) : c.output, vectors.of(all, rank), c.output);
}

Steps allreduce_two_level(Call c) {
  const bool alone = c.node().layout.size() == 1;
  if (!alone) co_await c.phase("intra", c.node(), {c.input, c.is_leader() ? c.output : Slice{}});
  // Leaders must agree on whether they work in place.
  const bool all_alone = c.layout().most_per_node() == 1;
  if (alone && !all_alone) c.copy(c.input, c.output);
  if (c.is_leader()) co_await c.phase("inter", c.across_nodes(), {all_alone ? c.input : c.output, c.output});
  if (!alone) co_await c.phase("release", c.node(), {.output = c.output});
}

Steps allreduce_multi_leader(Call c) {
  const Group node = c.node();
  const Blocks pieces = Blocks::even(c.input.count, node.layout.size());
  const Slice own = pieces.of(c.output, node.rank);
  co_await c.phase("intra", node, {.input = c.input, .output = own, .input_blocks = pieces});
  co_await c.phase("inter", c.across_nodes(), {own, own});
  co_await c.phase("release", node, {.input = own, .output = c.output, .output_blocks = pieces});
}

}  // namespace

Family allreduce_composed_algorithms() {
  using enum Collective;
  Family family = {
      {.name = "reduce_bcast",
       .body = allreduce_reduce_bcast,
       .summary = "Reduces to rank 0, which broadcasts the result",
       .origin = origins::folklore,
       .rounds = "reduce + bcast",
       .bytes = "reduce + bcast",
       .phases = {{"reduce", reduce}, {"bcast", bcast}}},
      {.name = "split",
       .body = allreduce_split,
       .summary = "Any reduce_scatter of even pieces, then any allgatherv",
       .origin = origins::rabenseifner,
       .rounds = "reduce_scatter + allgather",
       .bytes = "reduce_scatter + allgather",
       .phases = {{"reduce_scatter", reduce_scatter}, {"allgather", allgatherv}}},
      {.name = "allgather_reduce",
       .body = allreduce_allgather_reduce,
       .summary = "Every rank gathers all vectors and combines them itself",
       .origin = "Open MPI",
       .rounds = "allgather",
       .bytes = "allgather",
       .phases = {{"allgather", allgather}}},
      {.name = "two_level",
       .body = allreduce_two_level,
       .summary = "Reduces in each node; the leaders run an allreduce and broadcast in their nodes",
       .origin = "MVAPICH2",
       .rounds = "intra + inter + release",
       .bytes = "intra + inter + release",
       .phases = {{"inter", allreduce}, {"intra", reduce}, {"release", bcast}},
       .needs = {needs::commutative}},
      {.name = "multi_leader",
       .body = allreduce_multi_leader,
       .summary = "Each rank of a node leads the allreduce of one piece across the nodes",
       .origin = "Bayatpour, Chakraborty, Subramoni, Lu and Panda 2017",
       .rounds = "intra + inter + release",
       .bytes = "intra + inter + release",
       .phases = {{"inter", allreduce}, {"intra", reduce_scatter}, {"release", allgatherv}},
       .needs = {needs::commutative, needs::uniform, needs::blocked}},
  };
  return for_collectives({allreduce}, in_place(std::move(family)));
}

}  // namespace tutti::inline collective
