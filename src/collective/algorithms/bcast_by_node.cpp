#include "collective/algorithms/families.hpp"
#include "collective/moves/along_trees.hpp"

namespace tutti::inline collective {
namespace {

// Gives the message to the root's leader.
Wait hand_to_leader(const Call& c) {
  const Rank leader = c.leader_of(c.root);
  if (leader == c.root) return {};
  if (c.rank == leader) return c.recv(c.root, c.output);
  return c.is_root() ? c.send(leader, c.output) : Wait{};
}

// A root that is no leader gets the message back like any rank of its node, but its buffer may be read-only.
Slice buffer_in_node(const Call& c) { return c.is_root() && !c.is_leader() ? c.scratch(c.output.count) : c.output; }

Call among_leaders(const Call& c) {
  Call leaders = c.within(c.across_nodes());
  leaders.root = c.layout().node_of(c.root);
  return leaders;
}

Steps bcast_two_level(Call c) {
  co_await hand_to_leader(c);
  if (c.is_leader())
    co_await c.phase("inter", c.across_nodes(), {.output = c.output, .root = c.layout().node_of(c.root)});
  co_await c.phase("intra", c.node(), {.output = buffer_in_node(c)});
}

Steps bcast_two_level_root_first(Call c) {
  const bool with_root = c.leader_of(c.rank) == c.leader_of(c.root) && c.root != c.leader_of(c.root);
  if (with_root) co_await c.phase("intra", c.node(), {.output = c.output, .root = c.layout().position_of(c.root)});
  if (c.is_leader())
    co_await c.phase("inter", c.across_nodes(), {.output = c.output, .root = c.layout().node_of(c.root)});
  if (!with_root) co_await c.phase("intra", c.node(), {.output = c.output});
}

Steps bcast_two_level_tree(Call c) {
  const auto radix = static_cast<Rank>(c.parameter("radix"));
  const auto heap = [&](Rank v, Rank size) { return heap_tree(v, size, radix); };
  return pass_down(c, tree_of_nodes(c.layout(), c.rank, heap, heap).hoisted(c.rank, c.root, 0), c.output,
                   {c.parameter("segment"), c.parameter("window")});
}

Steps bcast_zcpy_pipelined_knomial(Call c) {
  const auto radix = static_cast<Rank>(c.parameter("radix"));
  const auto knomial = [&](Rank v, Rank size) { return knomial_tree(v, size, radix); };
  return pass_down(c, tree_of_nodes(c.layout(), c.rank, knomial, flat_tree).hoisted(c.rank, c.root, 0), c.output,
                   {c.parameter("segment"), c.parameter("window")});
}

Steps bcast_pipelined_knomial(Call c) {
  const Count radix = c.parameter("radix");
  const auto down_the_leaders = [&](Slice segment) {
    const Call leaders = among_leaders(c);
    return pass_down(leaders, rooted(leaders, knomial_tree, radix), segment, {.sends = radix - 1});
  };
  const Slice data = buffer_in_node(c);
  const Segments segments = segments_of(c, data.count, c.parameter("segment"));
  co_await hand_to_leader(c);
  for (Count s = 0; s < segments.count(); ++s) {
    if (c.is_leader()) co_await down_the_leaders(data.part(segments[s]));
    co_await c.phase("intra", c.node(), {.output = data.part(segments[s])});
  }
}

Steps bcast_scatter_ring_allgather_shm(Call c) {
  const Node nodes = c.layout().nodes();
  const Ring ring{nodes, c.layout().node_of(c.rank)};
  const Ring owners{nodes, Ring{nodes, c.layout().node_of(c.root)}.distance_to(ring.origin)};
  const Slice data = buffer_in_node(c);
  const Blocks pieces = Blocks::rounded_up(data.count, nodes);
  const Slice sink = c.scratch(c.rank == c.leader_of(c.root) && nodes > 1 ? pieces.unit : 0);

  co_await hand_to_leader(c);
  if (c.is_leader()) co_await scatter_pieces(among_leaders(c), data, pieces);
  Batch passing;
  for (Node step = 0; step < nodes; ++step) {
    const Slice newest = pieces.of(data, owners.behind(step));
    const Slice next = pieces.of(data, owners.behind(step + 1));
    if (c.is_leader() && step + 1 < nodes) {
      c.post_recv(c.layout().leader(ring.behind(1)), sink.empty() ? next : sink.first(next.count), passing);
      c.post_send(c.layout().leader(ring.ahead(1)), newest, passing);
    }
    co_await c.phase("intra", c.node(), {.output = newest});
    co_await c.wait(passing);
  }
}

// MVAPICH2's untuned rule. Each range is a phase, so the algorithm that runs is still reported by its own name.
Steps bcast_mvapich2_intra_node(Call c) {
  const Bytes bytes = c.shape().bytes();
  const auto range = [&] {
    if (c.size <= 64 && bytes <= 16 * KiB) return "few_short";
    if (c.size <= 64 && bytes >= 512 * KiB) return "few_long";
    return bytes <= 8 * KiB ? "short" : bytes <= 128 * KiB ? "medium" : "long";
  };
  return c.phase(range(), c.everyone(), c);
}

}  // namespace

Family bcast_by_node_algorithms() {
  using enum Collective;
  const Parameter segment = takes::segment(8 * KiB);
  const Family family = {
      {.name = "two_level",
       .body = bcast_two_level,
       .summary = "The root's leader broadcasts to the leaders, and each leader to its node",
       .origin = "MVAPICH2",
       .rounds = "inter + intra",
       .bytes = "inter + intra",
       .phases = {{"inter", bcast}, {"intra", bcast}}},
      {.name = "two_level_root_first",
       .body = bcast_two_level_root_first,
       .summary = "Broadcasts in the root's node unless the root leads it, then among the leaders, then in the rest",
       .origin = "MPICH",
       .rounds = "inter + 2 intra",
       .bytes = "inter + intra",
       .phases = {{"inter", bcast}, {"intra", bcast}}},
      {.name = "two_level_tree",
       .body = bcast_two_level_tree,
       .summary = "Segments flow down a k-ary tree of leaders and another in each node; radix 1 makes chains",
       .origin = "SMPI",
       .rounds = "logk N + logk L + S - 1",
       .bytes = "2 n k",
       .parameters = {takes::radix(2, 1), segment, takes::window(2)}},
      {.name = "pipelined_knomial",
       .body = bcast_pipelined_knomial,
       .summary = "Each segment in turn goes down a k-nomial tree of leaders and is broadcast in the nodes",
       .origin = "MVAPICH2",
       .rounds = "S (logk N + intra)",
       .bytes = "n (k - 1) logk N + intra",
       .parameters = {takes::radix(4), segment},
       .phases = {{"intra", bcast, "shmem"}}},
      {.name = "zcpy_pipelined_knomial",
       .body = bcast_zcpy_pipelined_knomial,
       .summary = "Segments stream down a k-nomial tree of leaders, each serving its node while it passes them on",
       .origin = "MVAPICH2",
       .rounds = "logk N + S",
       .bytes = "n ((k - 1) logk N + L - 1)",
       .parameters = {takes::radix(4), segment, takes::window(2)}},
      {.name = "scatter_ring_allgather_shm",
       .body = bcast_scatter_ring_allgather_shm,
       .summary = "Scatter and ring among the leaders, each giving a piece to its node while the next travels",
       .origin = "MVAPICH2",
       .rounds = "log2 N + N intra",
       .bytes = "2 n (N - 1) / N + intra",
       .phases = {{"intra", bcast, "shmem"}}},
      {.name = "mvapich2_intra_node",
       .body = bcast_mvapich2_intra_node,
       .summary =
           "MVAPICH2's untuned broadcast: runs one of its phases, by size and by whether there are over 64 ranks",
       .origin = "MVAPICH2",
       .rounds = "one phase",
       .bytes = "one phase",
       .phases = {{"few_short", bcast, "binomial"},
                  {"few_long", bcast, "scatter_ring_allgather"},
                  {"short", bcast, "two_level(inter=knomial,intra=shmem)"},
                  {"medium", bcast, "pipelined_knomial"},
                  {"long", bcast, "pipelined_knomial(intra=knomial)"}}},
  };
  return for_collectives({bcast}, family);
}

}  // namespace tutti::inline collective
