// Alltoall algorithms that forward blocks through other ranks, and so need them all to be equal.

#include "collective/algorithms/families.hpp"
#include "collective/moves/across_cubes.hpp"
#include "collective/moves/rearrange.hpp"
#include "collective/patterns/ring.hpp"

namespace tutti::inline collective {
namespace {

// The elements of the blocks whose position has one value in one digit: runs of equal length, and a shorter last one.
class DigitRuns {
 public:
  DigitRuns(Slice all, Count first, Count length, Count stride)
      : first_(all.part(first, length)), stride_(stride), runs_((all.count - first - length + stride) / stride) {
    const Count rest = std::min(all.count, first + runs_ * stride);
    last_ = all.from(rest);
  }

  Count count() const { return runs_ * first_.count + last_.count; }
  void pack(const Call& c, Slice packed) const {
    c.copy_strided(first_, stride_, packed.first(first_.count), first_.count, runs_);
    c.copy(last_, packed.part(runs_ * first_.count, last_.count));
  }
  void unpack(const Call& c, Slice packed) const {
    c.copy_strided(packed.first(first_.count), first_.count, first_, stride_, runs_);
    c.copy(packed.part(runs_ * first_.count, last_.count), last_);
  }

 private:
  Slice first_;
  Count stride_;
  Count runs_;
  Slice last_;
};

// Position j holds the block that has j ranks to go. Each round moves blocks on by one digit of that distance.
Steps alltoall_bruck(Call c) {
  const Ring ring{c.size, c.rank};
  const Count radix = c.parameter("radix");
  const Count block = c.input_blocks.unit;
  const Slice turned = c.scratch(c.input.count);
  const Slice outbox = c.output;  // free until the end
  const Slice inbox = c.scratch(radix == 2 ? c.size / 2 * block : c.input.count - block);
  rotate(c, c.input, c.rank * block, turned);

  Batch batch;
  for (Count weight = 1; weight < c.size; weight *= radix) {
    const auto for_each_digit = [&](auto visit) {
      Count used = 0;
      for (Count distance = weight; distance < std::min<Count>(weight * radix, c.size); distance += weight) {
        const DigitRuns runs(turned, distance * block, weight * block, weight * radix * block);
        visit(static_cast<Rank>(distance), runs, Span{used, runs.count()});
        used += runs.count();
      }
    };
    for_each_digit([&](Rank distance, const DigitRuns& runs, Span packed) {
      runs.pack(c, outbox.part(packed));
      c.post_recv(ring.behind(distance), inbox.part(packed), batch);
      c.post_send(ring.ahead(distance), outbox.part(packed), batch);
    });
    co_await c.wait(batch);
    for_each_digit([&](Rank, const DigitRuns& runs, Span packed) { runs.unpack(c, inbox.part(packed)); });
  }
  // Position j now holds the block from the rank j behind.
  const Blocks blocks = c.output_blocks;
  c.copy_strided(blocks.of(turned, 0), block, blocks.of(c.output, c.rank), -block, c.rank + 1);
  c.copy_strided(blocks.of(turned, c.rank + 1), block, blocks.of(c.output, c.size - 1), -block, c.size - c.rank - 1);
}

// Copies the blocks for `owner` out of whole send buffers that lie one after another.
void pick_column(const Call& c, Slice buffers, Rank owner, Slice column) {
  const Count block = c.input_blocks.unit;
  c.copy_strided(c.input_blocks.of(buffers, owner), c.input.count, column.first(block), block, column.count / block);
}

Steps alltoall_recursive_doubling(Call c) {
  const Blocks buffers = Blocks::equal(c.input.count);
  const Slice all = c.scratch(c.size * c.input.count);
  c.copy(c.input, buffers.of(all, c.rank));
  co_await doubling_allgather(c, Ring{c.size, 0}, c.rank, all, buffers);
  pick_column(c, all, c.rank, c.output);
}

Steps alltoall_mesh(Call c) {
  const auto dimensions = static_cast<int>(c.parameter("dimensions"));
  const Sending sending = mesh_sending(dimensions);
  Sides sides = mesh_sides(c.size, dimensions);
  const Line across{c.rank, c.size / sides.back(), sides.back()};
  sides.pop_back();
  const Blocks buffers = Blocks::equal(c.input.count);
  const Span plane = buffers.span(across.own_place() * across.stride, across.stride);
  const Slice all = c.scratch_for(plane);
  c.copy(c.input, buffers.of(all, c.rank));
  Steps sharing = gather_along_grid(c, std::move(sides), all, {buffers, Fold(c.size, c.size, Fold::odd)}, sending);
  co_await sharing;

  const Blocks planes = Blocks::equal(across.stride * c.input_blocks.unit);
  const Slice outbox = c.scratch(planes.unit);
  Batch batch;
  for (Rank place = 0; place < across.length; ++place) {
    if (place != across.own_place()) c.post_recv(across.at(place), planes.of(c.output, place), batch);
  }
  for (Rank step = 0; step < across.length; ++step) {
    const Rank peer = across.at(place_served(across, sending, step));
    pick_column(c, all.part(plane), peer, peer == c.rank ? planes.of(c.output, across.own_place()) : outbox);
    if (peer != c.rank) co_await c.send(peer, outbox);
  }
  co_await c.wait(batch);
}

Steps alltoall_node_aware(Call c) {
  const Node nodes = c.layout().nodes();
  const Rank per_node = c.layout().most_per_node();
  const Slice arrived = c.scratch(c.input.count);
  co_await c.phase("inter", c.across_nodes(), {c.input, arrived});  // by source node, then destination
  transpose(c, arrived, nodes, per_node, c.output);
  co_await c.phase("intra", c.node(), {c.output, arrived});  // by source position, then source node
  transpose(c, arrived, per_node, nodes, c.output);
}

Steps alltoall_two_level(Call c) {
  const Node nodes = c.layout().nodes();
  const Rank per_node = c.layout().most_per_node();
  const Slice held = c.scratch(c.is_leader() ? per_node * c.input.count : 0);
  const Slice sorted = c.scratch(held.count);
  co_await c.phase("intra", c.node(), {c.input, held});
  if (c.is_leader()) {
    transpose(c, held, per_node, nodes, sorted);
    co_await c.phase("inter", c.across_nodes(), {sorted, held});  // by source, then destination
    transpose(c, held, c.size, per_node, sorted);
  }
  co_await c.phase("release", c.node(), {sorted, c.output});
}

}  // namespace

Family alltoall_combining_algorithms() {
  using enum Collective;
  Family family = {
      {.name = "bruck",
       .body = alltoall_bruck,
       .summary = "Forwards each block by one base-k digit of its distance in each round",
       .origin = origins::bruck,
       .rounds = "logk P",
       .bytes = "n P (k - 1) / k logk P",
       .parameters = {takes::radix(2)}},
      {.name = "recursive_doubling",
       .body = alltoall_recursive_doubling,
       .summary = "Gathers every rank's whole send buffer by recursive doubling, and keeps its own blocks",
       .origin = "MVAPICH2",
       .rounds = "log2 P",
       .bytes = "n P (P - 1)"},
      {.name = "mesh",
       .body = alltoall_mesh,
       .summary = "Shares whole send buffers in each row or plane of a grid, then delivers along the last dimension",
       .origin = "SMPI",
       .rounds = "dimensions (P^(1 / dimensions) - 1)",
       .bytes = "about n P^(2 - 1 / dimensions)",
       .parameters = {takes::dimensions()}},
      {.name = "node_aware",
       .body = alltoall_node_aware,
       .summary = "Each rank sends one message to each other node, whose ranks then sort the blocks out",
       .origin = "after Bienz, Gropp and Olson 2019",
       .rounds = "inter + intra",
       .bytes = "inter + intra",
       .phases = {{"inter", alltoall}, {"intra", alltoall}},
       .needs = {needs::uniform, needs::blocked}},
      {.name = "two_level",
       .body = alltoall_two_level,
       .summary = "Gathers in each node; the leaders exchange one message for each pair of nodes, and scatter",
       .origin = origins::folklore,
       .rounds = "intra + inter + release",
       .bytes = "intra + inter + release",
       .phases = {{"inter", alltoall}, {"intra", gather}, {"release", scatter}},
       .needs = {needs::uniform, needs::blocked}},
  };
  return for_collectives({alltoall}, in_place(std::move(family)));
}

}  // namespace tutti::inline collective
