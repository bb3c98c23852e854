#include "collective/algorithms/families.hpp"
#include "collective/moves/along_trees.hpp"
#include "collective/moves/burst.hpp"
#include "collective/patterns/fold.hpp"

namespace tutti::inline collective {
namespace {

constexpr Slice no_data;

// Signals climb a k-nomial tree to rank 0, and descend it. Radix 0 makes the tree flat.
Tree signal_tree(const Call& c, Count radix) {
  return radix < 2 ? flat_tree(c.rank, c.size) : knomial_tree(c.rank, c.size, static_cast<Rank>(radix));
}

Steps check_in_along(Call c, Tree tree, Count burst) {
  Burst arrivals(c, burst);
  for (auto child = tree.children.rbegin(); child != tree.children.rend(); ++child)
    co_await arrivals.recv(*child, no_data);
  co_await arrivals.finish();
  if (tree.parent) co_await c.send(*tree.parent, no_data);
}

Steps check_in(const Call& c, Count radix) {
  return check_in_along(c, signal_tree(c, radix), radix < 2 ? 0 : radix - 1);
}

Steps release(Call c, Count radix) {
  return pass_down(c, signal_tree(c, radix), no_data, {.sends = radix < 2 ? 0 : radix - 1});
}

Steps check_in_and_release(Call c, Count radix) {
  co_await check_in(c, radix);
  co_await release(c, radix);
}

Steps barrier_heap_tree(Call c) {
  co_await check_in_along(c, rooted(c, heap_tree, c.parameter("radix")), 0);
  Steps releasing = pass_down(c, rooted(c, heap_tree, c.parameter("release_radix")), no_data, {});
  co_await releasing;
}

Steps barrier_dissemination(Call c) {
  const Ring ring{c.size, c.rank};
  const Count radix = c.parameter("radix");
  Batch batch;
  for (Count stride = 1; stride < c.size; stride *= radix) {
    for (Count distance = stride; distance < std::min<Count>(stride * radix, c.size); distance += stride) {
      c.post_recv(ring.behind(static_cast<Rank>(distance)), no_data, batch);
      c.post_send(ring.ahead(static_cast<Rank>(distance)), no_data, batch);
    }
    co_await c.wait(batch);
  }
}

Steps barrier_recursive_doubling(Call c) {
  const Rank members = power_of_two_within(c.size);
  if (c.rank >= members) {
    co_await c.exchange(c.rank - members, no_data, c.rank - members, no_data);
    co_return;
  }
  const bool has_guest = c.rank < c.size - members;
  if (has_guest) co_await c.recv(c.rank + members, no_data);
  for (Rank distance = 1; distance < members; distance *= 2) {
    co_await c.exchange(c.rank ^ distance, no_data, c.rank ^ distance, no_data);
  }
  if (has_guest) co_await c.send(c.rank + members, no_data);
}

Steps barrier_double_ring(Call c) {
  const Ring ring{c.size, c.rank};
  for (int lap = 0; lap < 2; ++lap) {
    if (c.rank != 0) co_await c.recv(ring.behind(1), no_data);
    co_await c.send(ring.ahead(1), no_data);
    if (c.rank == 0) co_await c.recv(ring.behind(1), no_data);
  }
}

Steps barrier_two_level(Call c) {
  const Count radix = c.parameter("radix");
  co_await check_in(c.within(c.node()), radix);
  if (c.is_leader()) co_await c.phase("inter", c.across_nodes(), {});
  co_await release(c.within(c.node()), radix);
}

Steps barrier_node_barriers(Call c) {
  co_await c.phase("intra", c.node(), {});
  if (c.is_leader()) co_await c.phase("inter", c.across_nodes(), {});
  co_await release(c.within(c.node()), c.parameter("radix"));
}

Steps barrier_node_barriers_twice(Call c) {
  co_await c.phase("intra", c.node(), {});
  if (c.is_leader()) co_await c.phase("inter", c.across_nodes(), {});
  co_await c.phase("intra", c.node(), {});
}

}  // namespace

Family barrier_algorithms() {
  using enum Collective;
  const Family family = {
      {.name = "dissemination",
       .body = barrier_dissemination,
       .summary = "Signals the ranks 1, k, k^2, ... ahead, and their multiples",
       .origin = "Hensgen, Finkel and Manber 1988",
       .rounds = "logk P",
       .bytes = "0",
       .parameters = {takes::radix(2)}},
      {.name = "linear",
       .body = [](Call c) { return check_in_and_release(c, 0); },
       .summary = "Everyone signals rank 0, which then releases everyone",
       .origin = origins::folklore,
       .rounds = "2",
       .bytes = "0"},
      {.name = "recursive_doubling",
       .body = barrier_recursive_doubling,
       .summary = "Swaps signals at distances 1, 2, 4, ...",
       .origin = "Brooks 1986",
       .rounds = "log2 P",
       .bytes = "0"},
      {.name = "tree",
       .body = [](Call c) { return check_in_and_release(c, c.parameter("radix")); },
       .summary = "Signals climb a k-nomial tree, and the release descends it",
       .origin = origins::folklore,
       .rounds = "2 logk P",
       .bytes = "0",
       .parameters = {takes::radix(2)}},
      {.name = "double_ring",
       .body = barrier_double_ring,
       .summary = "A token goes twice round the ring",
       .origin = "Open MPI",
       .rounds = "2 P",
       .bytes = "0"},
      {.name = "two_level",
       .body = barrier_two_level,
       .summary = "Ranks check in with their leader, directly or up a tree; the leaders meet and release their nodes",
       .origin = "MVAPICH2",
       .rounds = "2 + inter",
       .bytes = "0",
       .parameters = {{"radix", 0, 0, 1024, {0, 2, 4}}},
       .phases = {{"inter", barrier}}},
      {.name = "node_barriers",
       .body = barrier_node_barriers,
       .summary =
           "A barrier in each node, one among the leaders, and a release down a k-nomial tree; radix 0 makes it flat",
       .origin = "MPICH",
       .rounds = "intra + inter + log2 L",
       .bytes = "0",
       .parameters = {{"radix", 2, 0, 1024}},
       .phases = {{"intra", barrier}, {"inter", barrier}}},
      {.name = "node_barriers_twice",
       .body = barrier_node_barriers_twice,
       .summary = "A barrier in each node, one among the leaders, and another in each node",
       .origin = "Open MPI",
       .rounds = "2 intra + inter",
       .bytes = "0",
       .phases = {{"intra", barrier}, {"inter", barrier}}},
      {.name = "heap_tree",
       .body = barrier_heap_tree,
       .summary = "Signals climb one k-ary tree, and the release descends another",
       .origin = "Mellor-Crummey and Scott 1991",
       .rounds = "2 logk P",
       .bytes = "0",
       .parameters = {takes::radix(4), {"release_radix", 64, 2, 1024}}},
  };
  return for_collectives({barrier}, family);
}

}  // namespace tutti::inline collective
