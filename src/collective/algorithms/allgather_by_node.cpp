#include "collective/algorithms/families.hpp"
#include "collective/moves/across_cubes.hpp"
#include "collective/moves/burst.hpp"
#include "collective/moves/rearrange.hpp"
#include "collective/patterns/ring.hpp"

namespace tutti::inline collective {
namespace {

Steps allgather_two_level(Call c) {
  NodeOrder order(c, c.output_blocks);
  const Slice all = order.staging(c.output);
  if (c.is_leader()) {
    const Slice local = order.nodes().of(all, c.layout().node_of(c.rank));
    co_await c.phase("intra", c.node(), {.input = c.input, .output = local, .output_blocks = order.members()});
    co_await c.phase("inter", c.across_nodes(), {.input = local, .output = all, .output_blocks = order.nodes()});
  } else {
    co_await c.phase("intra", c.node(), {.input = c.input});
  }
  co_await c.phase("release", c.node(), {.output = all});
  order.unpack(all, c.output);
}

// The rest need a uniform, blocked layout.
Slice blocks_of_node(const Call& c, Node node) {
  return Blocks::equal(c.input.count * c.layout().most_per_node()).of(c.output, node);
}

Steps allgather_reordered(Call c) {
  const Node nodes = c.layout().nodes();
  const Rank per_node = c.layout().most_per_node();
  const auto rank_of = [=](Rank v) { return v % nodes * per_node + v / nodes; };
  const Rank v = c.rank % per_node * nodes + c.rank / per_node;
  const Slice by_position = c.scratch(c.output.count);
  c.copy(c.input, c.output_blocks.of(by_position, v));
  co_await doubling_allgather(c, rank_of, v, by_position, c.output_blocks);
  transpose(c, by_position, per_node, nodes, c.output);
}

Steps allgather_parallel_rings(Call c) {
  const Layout layout = c.layout();
  const Ring nodes{layout.nodes(), layout.node_of(c.rank)};
  const Ring places{layout.most_per_node(), layout.position_of(c.rank)};
  const auto block = [&](Node node, Rank place) { return c.output_blocks.of(c.output, layout.member(node, place)); };
  c.copy(c.input, block(nodes.origin, places.origin));
  Batch passing;
  Batch sharing;
  for (Node step = 0; step < nodes.size; ++step) {
    const Slice newest = block(nodes.behind(step), places.origin);
    if (step + 1 < nodes.size) {
      c.post_recv(layout.member(nodes.behind(1), places.origin), block(nodes.behind(step + 1), places.origin), passing);
      c.post_send(layout.member(nodes.ahead(1), places.origin), newest, passing);
    }
    for (Rank i = 1; i < places.size; ++i) {
      c.post_recv(layout.member(nodes.origin, places.behind(i)), block(nodes.behind(step), places.behind(i)), sharing);
      c.post_send(layout.member(nodes.origin, places.ahead(i)), newest, sharing);
    }
    co_await c.wait(passing);
  }
  co_await c.wait(sharing);
}

Steps allgather_leader_ring(Call c) {
  const Layout layout = c.layout();
  const Ring nodes{layout.nodes(), layout.node_of(c.rank)};
  const bool ends_chain = layout.position_of(c.rank) + 1 == layout.most_per_node();
  co_await c.phase("intra", c.node(), {c.input, blocks_of_node(c, nodes.origin)});
  const auto block = [&](Count step) { return blocks_of_node(c, nodes.behind(static_cast<Node>(step))); };
  const Rank source = c.is_leader() ? layout.leader(nodes.behind(1)) : c.rank - 1;
  const auto post = [&](Count step, Batch& batch) { c.post_recv(source, block(step + 1), batch); };
  ReceiveWindow arrivals(0, nodes.size - 1);
  arrivals.slide_to(0, post);
  Batch sends;
  for (Node step = 0; step < nodes.size; ++step) {
    if (step > 0) co_await arrivals.wait(c, step - 1, post);
    if (c.is_leader() && step + 1 < nodes.size) c.post_send(layout.leader(nodes.ahead(1)), block(step), sends);
    if (step > 0 && !ends_chain) c.post_send(c.rank + 1, block(step), sends);
  }
  co_await c.wait(sends);
}

Steps allgather_two_level_exchange(Call c) {
  const Slice local = blocks_of_node(c, c.layout().node_of(c.rank));
  co_await c.phase("intra", c.node(), {c.input, local});
  if (c.is_leader()) co_await c.phase("inter", c.across_nodes(), {local, c.output});
  co_await c.phase("release", c.node(), {.output = c.output});
}

Steps allgather_multi_leader(Call c) {
  const Slice local = blocks_of_node(c, c.layout().node_of(c.rank));
  co_await c.phase("intra", c.node(), {c.input, local});
  co_await c.phase("inter", c.across_nodes(), {local, c.output});
}

Algorithm two_level_allgather_entry(Collective collective, Collective gather, std::vector<Requirement> needs) {
  return {.collective = collective,
          .name = "two_level",
          .body = allgather_two_level,
          .summary = "Gathers in each node; the leaders exchange their nodes' blocks and broadcast the result",
          .origin = "MVAPICH2",
          .rounds = "intra + inter + release",
          .bytes = "intra + inter + release",
          .phases = {{"inter", collective}, {"intra", gather}, {"release", Collective::bcast}},
          .needs = std::move(needs),
          .fallback = "bruck"};
}

}  // namespace

Family allgather_by_node_algorithms() {
  using enum Collective;
  const std::vector<Requirement> regular_nodes = {needs::uniform, needs::blocked};
  const Family family = {
      {.name = "recursive_doubling_reordered",
       .body = allgather_reordered,
       .summary =
           "Recursive doubling, renumbered so that the short early messages cross the network and the long ones do not",
       .origin = "MVAPICH2",
       .rounds = "log2 P",
       .bytes = "n (P - 1)",
       .needs = regular_nodes,
       .fallback = "recursive_doubling"},
      {.name = "parallel_rings",
       .body = allgather_parallel_rings,
       .summary = "One ring across the nodes for each position; a rank shares what it gets with its node",
       .origin = "SMPI",
       .rounds = "N",
       .bytes = "n (P - 1)",
       .needs = regular_nodes},
      {.name = "leader_ring",
       .body = allgather_leader_ring,
       .summary = "The leaders pass whole nodes' blocks round a ring, and each along a chain of its node",
       .origin = "SMPI",
       .rounds = "intra + N + L - 2",
       .bytes = "intra + 2 n (P - L)",
       .phases = {{"intra", allgather, "shifted"}},
       .needs = regular_nodes},
      {.name = "two_level_exchange",
       .body = allgather_two_level_exchange,
       .summary = "An allgather in each node, one among the leaders, and a broadcast of the result",
       .origin = "SMPI",
       .rounds = "intra + inter + release",
       .bytes = "intra + inter + release",
       .phases = {{"inter", allgather}, {"intra", allgather}, {"release", bcast}},
       .needs = regular_nodes},
      {.name = "multi_leader",
       .body = allgather_multi_leader,
       .summary = "An allgather in each node, then one of whole nodes' blocks among the ranks of each position",
       .origin = "MPICH",
       .rounds = "intra + inter",
       .bytes = "intra + inter",
       .phases = {{"inter", allgather}, {"intra", allgather}},
       .needs = regular_nodes},
  };
  return in_place(Family{two_level_allgather_entry(allgather, gather, {needs::uniform}),
                         two_level_allgather_entry(allgatherv, gatherv, {})} +
                  for_collectives({allgather}, family));
}

}  // namespace tutti::inline collective
