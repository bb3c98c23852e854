#include "collective/algorithms/families.hpp"
#include "collective/moves/across_cubes.hpp"
#include "collective/moves/along_trees.hpp"
#include "collective/moves/around_rings.hpp"
#include "collective/moves/rearrange.hpp"
#include "collective/patterns/pairs.hpp"

namespace tutti::inline collective {
namespace {

Slice gathered(const Call& c, Rank first, Rank blocks = 1) { return c.output_blocks.of(c.output, first, blocks); }

// Most algorithms start with the rank's own block in its place.
const Call& with_own_block(const Call& c) {
  c.copy(c.input, gathered(c, c.rank));
  return c;
}

Steps allgather_preposted_ring(Call c) {
  const Ring ring{c.size, with_own_block(c).rank};
  const auto post = [&](Count step, Batch& batch) {
    c.post_recv(ring.behind(1), gathered(c, ring.behind(static_cast<Rank>(step + 1))), batch);
  };
  const Rank steps = c.begin_loop(c.size - 1);
  ReceiveWindow arrivals(c.parameter("window"), steps);
  for (Rank step = 0; step < steps; ++step) {
    c.begin_round();
    arrivals.slide_to(step, post);
    co_await c.send(ring.ahead(1), gathered(c, ring.behind(step)));
    co_await arrivals.wait(c, step, post);
  }
}

// Walks through the blocks in the order in which they pass a rank of the ring, a segment at a time.
class SegmentCursor {
 public:
  SegmentCursor(const Call& call, Rank first, Bytes segment)
      : call_(&call), owners_{call.size, first}, segment_(segment) {}

  bool done() const { return passed_ == call_->size - 1; }
  Slice next() {
    if (done()) return {};
    const Slice block = gathered(*call_, owners_.behind(passed_));
    const Segments segments = segments_of(*call_, block.count, segment_);
    const Slice segment = block.part(segments[index_]);
    index_ = (index_ + 1) % segments.count();
    if (index_ == 0) ++passed_;
    return segment;
  }

 private:
  const Call* call_;
  Ring owners_;
  Bytes segment_;
  Rank passed_ = 0;
  Count index_ = 0;
};

// An empty block takes a turn too, so a segment is never due to leave in the turn in which it arrives.
Steps allgather_pipelined_ring(Call c) {
  const Ring ring{c.size, c.rank};
  const Bytes shortest = c.output_blocks.extremes(c.size).first * c.shape().element_bytes;
  const Bytes asked = c.parameter("segment");
  const Bytes segment = asked > 0 && c.parameter("keep_shortest") != 0 ? std::max(asked, shortest) : asked;
  SegmentCursor leaving(with_own_block(c), c.rank, segment);
  SegmentCursor arriving(c, ring.behind(1), segment);
  Batch batch;
  while (!leaving.done() || !arriving.done()) {
    if (const Slice next = arriving.next(); !next.empty()) c.post_recv(ring.behind(1), next, batch);
    if (const Slice next = leaving.next(); !next.empty()) c.post_send(ring.ahead(1), next, batch);
    co_await c.wait(batch);
  }
}

Steps gather_as_bruck(Call c, Slice turned, RotatedBlocks blocks) {
  const Count radix = c.parameter("radix");
  Batch batch;
  for (Count held = 1; held < c.size; held *= radix) {
    for (Count next = held; next < std::min<Count>(held * radix, c.size); next += held) {
      const auto distance = static_cast<Rank>(next);
      const Rank fresh = std::min(static_cast<Rank>(held), c.size - distance);
      c.post_recv(blocks.ring.ahead(distance), blocks.of(turned, distance, fresh), batch);
      c.post_send(blocks.ring.behind(distance), blocks.of(turned, 0, fresh), batch);
    }
    co_await c.wait(batch);
  }
}

// Gathers with this rank's block first, so that every message is one run, and turns the result back.
template <auto complete>
Steps allgather_turned(Call c) {
  const RotatedBlocks blocks{c.output_blocks, {c.size, c.rank}};
  const Slice turned = c.rank == 0 ? c.output : c.scratch(c.output.count);
  c.copy(c.input, blocks.of(turned, 0));
  co_await complete(c, turned, blocks);
  rotate_back(c, turned, blocks.seam(), c.output);
}

Steps allgather_on_grid(Call c, Sides sides, Sending sending = Sending::at_once) {
  const Fold fold(c.size, volume(sides), Fold::odd);
  const Rank mate = Fold::mate(c.rank);
  if (fold.sits_out(c.rank)) {
    co_await c.send(mate, c.input);
    co_await c.recv(mate, c.output);
    co_return;
  }
  Steps among_members =
      gather_along_grid(with_own_block(c), std::move(sides), c.output, {c.output_blocks, fold}, sending);
  if (fold.is_paired(c.rank)) co_await c.recv(mate, gathered(c, mate));
  co_await among_members;
  if (fold.is_paired(c.rank)) co_await c.send(mate, c.output);
}

Steps allgather_mesh(Call c) {
  const auto dimensions = static_cast<int>(c.parameter("dimensions"));
  return allgather_on_grid(c, mesh_sides(c.size, dimensions), mesh_sending(dimensions));
}

Steps allgather_distance_halving(Call c) {
  const Halving rounds = halving<NearFirst>(Fold(c.size), c.rank, with_own_block(c).output_blocks);
  const Rank mirror = bit_reversed(c.rank, c.size);
  if (mirror != c.rank) co_await c.exchange(mirror, c.input, mirror, gathered(c, mirror));
  co_await gather_by_doubling(c, rounds, c.output);
}

Steps allgather_neighbor_exchange(Call c) {
  const Ring ranks{c.size, c.rank};
  const Ring pairs{c.size / 2, c.rank / 2};
  co_await with_own_block(c).exchange(c.rank ^ 1, c.input, c.rank ^ 1, gathered(c, c.rank ^ 1));
  Slice newest = gathered(c, 2 * pairs.origin, 2);
  const Rank steps = c.begin_loop(pairs.size - 1);
  for (Rank step = 1; step <= steps; ++step) {
    c.begin_round();
    const bool forward = step % 2 == c.rank % 2;
    const Rank neighbor = forward ? ranks.ahead(1) : ranks.behind(1);
    const Rank pair = forward ? pairs.ahead((step + 1) / 2) : pairs.behind((step + 1) / 2);
    co_await c.exchange(neighbor, newest, neighbor, gathered(c, 2 * pair, 2));
    newest = gathered(c, 2 * pair, 2);
  }
}

template <auto schedule>
Steps allgather_in_rounds(Call c) {
  const Rounds rounds = schedule(c.size, with_own_block(c).rank);
  for (Rank round = 1; round < c.size; ++round) {
    co_await c.exchange(rounds[round].to, c.input, rounds[round].from, gathered(c, rounds[round].from));
  }
}

Steps allgather_sparbit(Call c) {
  const Ring ring{c.size, with_own_block(c).rank};
  Batch batch;
  for (Rank distance = power_of_two_within(c.size - 1); distance > 0; distance /= 2) {
    for (Rank held = 0; held < c.size - distance; held += 2 * distance) {
      c.post_recv(ring.behind(distance), gathered(c, ring.behind(held + distance)), batch);
      c.post_send(ring.ahead(distance), gathered(c, ring.behind(held)), batch);
    }
    co_await c.wait(batch);
  }
}

Steps allgather_gather_bcast(Call c) {
  const Operands to_first{
      .input = c.input, .output = c.rank == 0 ? c.output : Slice{}, .output_blocks = c.output_blocks};
  co_await c.phase("gather", c.everyone(), to_first);
  co_await c.phase("bcast", c.everyone(), {.output = c.output});
}

Algorithm gather_bcast_entry(Collective collective, Collective gather) {
  return {.collective = collective,
          .name = "gather_bcast",
          .body = allgather_gather_bcast,
          .summary = "Gathers to rank 0, which broadcasts the result",
          .origin = origins::folklore,
          .rounds = "gather + bcast",
          .bytes = "gather + bcast",
          .phases = {{"gather", gather}, {"bcast", Collective::bcast}}};
}

}  // namespace

Family allgather_algorithms() {
  using enum Collective;
  constexpr std::string_view each_block_once = "n (P - 1)";
  const Family family = {
      {.name = "ring",
       .body = [](Call c) { return ring_allgather(with_own_block(c), c.output, c.output_blocks, c.rank); },
       .summary = "Each rank passes its newest block to the next",
       .origin = origins::mpich_paper,
       .rounds = "P - 1",
       .bytes = each_block_once},
      {.name = "preposted_ring",
       .body = allgather_preposted_ring,
       .summary = "The ring with receives posted ahead, so that a slow hop does not hold up the next block",
       .origin = "SMPI",
       .rounds = "P - 1",
       .bytes = each_block_once,
       .parameters = {takes::window(4)}},
      {.name = "pipelined_ring",
       .body = allgather_pipelined_ring,
       .summary = "The ring in segments, so that a long block holds nobody up; keep_shortest never cuts the shortest",
       .origin = "Träff, Ripke, Siebert, Balaji, Thakur and Gropp 2008",
       .rounds = "S (P - 1)",
       .bytes = each_block_once,
       .parameters = {takes::segment(32 * KiB), takes::flag("keep_shortest")}},
      {.name = "bruck",
       .body = allgather_turned<gather_as_bruck>,
       .summary = "Sends all that it holds to the ranks 1, k, k^2, ... behind, and their multiples",
       .origin = origins::bruck,
       .rounds = "logk P",
       .bytes = each_block_once,
       .parameters = {takes::radix(2)}},
      {.name = "recursive_doubling",
       .body =
           [](Call c) {
             return doubling_allgather(with_own_block(c), Ring{c.size, 0}, c.rank, c.output, c.output_blocks);
           },
       .summary = "Swaps all that it holds at distances 1, 2, 4, ...; neighbours make up for missing partners",
       .origin = origins::mpich_paper,
       .rounds = "log2 P",
       .bytes = each_block_once},
      {.name = "recursive_multiplying",
       .body =
           [](Call c) { return allgather_on_grid(c, radix_sides(c.size, static_cast<Rank>(c.parameter("radix")))); },
       .summary = "Swaps all that it holds within groups of k ranks, at distances 1, k, k^2, ...",
       .origin = origins::multiplying,
       .rounds = "logk P",
       .bytes = each_block_once,
       .parameters = {takes::radix(4)}},
      {.name = "distance_halving",
       .body = allgather_distance_halving,
       .summary = "Recursive doubling from far to near, so that the longest messages go the shortest way",
       .origin = "Sack and Gropp 2012",
       .rounds = "log2 P + 1",
       .bytes = "n P",
       .needs = {needs::power_of_two},
       .fallback = "bruck"},
      {.name = "neighbor_exchange",
       .body = allgather_neighbor_exchange,
       .summary = "Swaps its newest two blocks with its left and right neighbour in turn",
       .origin = "Chen, Zhang, Zhang and Yuan 2005",
       .rounds = "P / 2",
       .bytes = each_block_once,
       .needs = {needs::even_size}},
      {.name = "direct",
       .body = [](Call c) { return allgather_on_grid(c, {c.size}); },
       .summary = "Sends its block to everyone at once",
       .origin = origins::folklore,
       .rounds = "1",
       .bytes = each_block_once},
      {.name = "pairwise",
       .body = allgather_in_rounds<Rounds::pairwise>,
       .summary = "Swaps its own block with rank XOR i in round i; shifted if P is no power of two",
       .origin = origins::folklore,
       .rounds = "P - 1",
       .bytes = each_block_once},
      {.name = "shifted",
       .body = allgather_in_rounds<Rounds::shifted>,
       .summary = "Sends its own block to the rank i ahead in round i",
       .origin = origins::folklore,
       .rounds = "P - 1",
       .bytes = each_block_once},
      {.name = "sparbit",
       .body = allgather_sparbit,
       .summary = "Sends all that it holds at distances ..., 4, 2, 1, block by block, for any P and with no copies",
       .origin = "Loch and Koslovski 2021",
       .rounds = "log2 P",
       .bytes = each_block_once},
      {.name = "circulant",
       .body = allgather_turned<circulant_allgather>,
       .summary = "Doubling on a circulant graph, in which no message holds over half of the blocks",
       .origin = origins::circulant,
       .rounds = "log2 P",
       .bytes = each_block_once},
      {.name = "mesh",
       .body = allgather_mesh,
       .summary = "Swaps all that it holds along each dimension of a grid in turn",
       .origin = "SMPI",
       .rounds = "dimensions (P^(1 / dimensions) - 1)",
       .bytes = each_block_once,
       .parameters = {takes::dimensions()}},
  };
  return in_place(for_collectives({allgather, allgatherv}, family) +
                  Family{gather_bcast_entry(allgather, gather), gather_bcast_entry(allgatherv, gatherv)});
}

}  // namespace tutti::inline collective
