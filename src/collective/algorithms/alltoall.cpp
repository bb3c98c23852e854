#include "collective/algorithms/families.hpp"
#include "collective/patterns/pairs.hpp"

namespace tutti::inline collective {
namespace {

Slice block_for(const Call& c, Rank to) { return c.input_blocks.of(c.input, to); }
Slice block_from(const Call& c, Rank from) { return c.output_blocks.of(c.output, from); }
void keep_own_block(const Call& c) { c.copy(block_for(c, c.rank), block_from(c, c.rank)); }

Wait exchange_blocks(const Call& c, Rounds::Peers peers) {
  return c.exchange(peers.to, block_for(c, peers.to), peers.from, block_from(c, peers.from));
}

template <auto schedule>
Steps alltoall_in_rounds(Call c) {
  const Rounds rounds = schedule(c.size, c.rank);
  keep_own_block(c);
  for (Rank round = 1; round < c.size; ++round) co_await exchange_blocks(c, rounds[round]);
}

enum Pacing { barrier_at_start = 1, barrier_each_round, handshake };

Steps alltoall_paced(Call c) {
  const Rounds rounds = c.parameter("shift") != 0 ? Rounds::shifted(c.size, c.rank) : Rounds::pairwise(c.size, c.rank);
  const Count pacing = c.parameter("pace");
  if (pacing != handshake) co_await c.phase("barrier", c.everyone(), {});
  keep_own_block(c);
  for (Rank round = 1; round < c.size; ++round) {
    if (pacing == barrier_each_round) co_await c.phase("barrier", c.everyone(), {});
    if (pacing == handshake) co_await c.exchange(rounds[round].from, {}, rounds[round].to, {});
    co_await exchange_blocks(c, rounds[round]);
  }
}

enum class EmptyBlocks { sent, skipped };

// The rank's own block counts as the first of the first window.
Steps alltoall_in_windows(Call c, Count window, EmptyBlocks empty_blocks) {
  const Ring ring{c.size, c.rank};
  const auto width = static_cast<Rank>(window == 0 ? c.size : std::min<Count>(window, c.size));
  const auto travels = [&](Slice block) { return !block.empty() || empty_blocks == EmptyBlocks::sent; };
  keep_own_block(c);
  Batch batch;
  for (Rank first = 0; first < c.size; first += width) {
    const Rank end = std::min(first + width, c.size);
    for (Rank step = std::max(first, 1); step < end; ++step) {
      if (const Slice block = block_from(c, ring.ahead(step)); travels(block))
        c.post_recv(ring.ahead(step), block, batch);
    }
    for (Rank step = std::max(first, 1); step < end; ++step) {
      if (const Slice block = block_for(c, ring.behind(step)); travels(block))
        c.post_send(ring.behind(step), block, batch);
    }
    co_await c.wait(batch);
  }
}

Steps alltoall_in_place_swap(Call c) {
  const bool overlaps = c.input.overlaps(c.output);
  const Slice spare = c.scratch(overlaps ? c.input_blocks.longest(c.size) : 0);
  keep_own_block(c);
  for (Rank peer = 0; peer < c.size; ++peer) {
    if (peer == c.rank) continue;
    const Slice leaving = overlaps ? spare.first(c.input_blocks.count(peer)) : block_for(c, peer);
    c.copy(block_for(c, peer), leaving);
    co_await c.exchange(peer, leaving, peer, block_from(c, peer));
  }
}

}  // namespace

Family alltoall_algorithms() {
  using enum Collective;
  constexpr std::string_view each_block_once = "n (P - 1)";
  const Family family = {
      {.name = "pairwise",
       .body = alltoall_in_rounds<Rounds::pairwise>,
       .summary = "Swaps blocks with rank XOR i in round i; shifted if P is no power of two",
       .origin = origins::mpich_paper,
       .rounds = "P - 1",
       .bytes = each_block_once},
      {.name = "shifted",
       .body = alltoall_in_rounds<Rounds::shifted>,
       .summary = "Sends to the rank i ahead and receives from the rank i behind in round i",
       .origin = origins::mpich_paper,
       .rounds = "P - 1",
       .bytes = each_block_once},
      {.name = "linear",
       .body = [](Call c) { return alltoall_in_windows(c, 0, EmptyBlocks::sent); },
       .summary = "Posts every receive and every send at once",
       .origin = origins::folklore,
       .rounds = "1",
       .bytes = each_block_once},
      {.name = "scattered",
       .body = [](Call c) { return alltoall_in_windows(c, c.parameter("window"), EmptyBlocks::skipped); },
       .summary = "Exchanges with a window of ranks at a time, leaving out empty blocks",
       .origin = "MPICH",
       .rounds = "P / window",
       .bytes = each_block_once,
       .parameters = {takes::window(4, {4, 16, 64})},
       .aliases = {{"scattered_isend_irecv"}}},
      {.name = "in_place_swap",
       .body = alltoall_in_place_swap,
       .summary = "Every pair in turn swaps its two blocks, with scratch for one block only",
       .origin = "MPICH",
       .rounds = "2 P - 3",
       .bytes = each_block_once,
       .works_in_place = true},
      {.name = "paced",
       .body = alltoall_paced,
       .summary = "Pairwise or shifted, kept in step by one barrier (pace 1), one each round (2) or handshakes (3)",
       .origin = "SMPI",
       .rounds = "P - 1 + barriers",
       .bytes = each_block_once,
       .parameters = {takes::flag("shift"), {"pace", barrier_at_start, barrier_at_start, handshake}},
       .phases = {{"barrier", barrier}}},
  };
  return for_collectives({alltoall, alltoallv, alltoallw}, family);
}

}  // namespace tutti::inline collective
