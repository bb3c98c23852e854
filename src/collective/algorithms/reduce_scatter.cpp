#include "collective/algorithms/families.hpp"
#include "collective/moves/across_cubes.hpp"
#include "collective/moves/around_rings.hpp"
#include "collective/moves/partial.hpp"
#include "collective/moves/rearrange.hpp"

namespace tutti::inline collective {
namespace {

Slice operand_for(const Call& c, Rank owner) { return c.input_blocks.of(c.input, owner); }

// Halving leaves the blocks of each member reduced on one member, which delivers them. The pairing must be its own
// inverse: member m holds the piece of the member that holds m's.
template <typename Pairing>
Steps reduce_scatter_by_halving(Call c) {
  const Fold fold(c.size);
  const Rank other = Pairing::piece(fold.member(c.rank), fold.members());
  const bool paired = fold.is_paired(c.rank);
  const Rank holder = fold.rank(other);
  Batch delivery;
  if (fold.sits_out(c.rank)) {
    co_await c.send(Fold::mate(c.rank), c.input);
  } else {
    const Halving rounds = halving<Pairing>(fold, fold.member(c.rank), FoldedBlocks{c.input_blocks, fold});
    const Slice sums = paired ? c.scratch(c.input.count) : c.scratch_for(rounds.front().kept);
    if (paired) co_await fold_pair(c, fold, Folding::whole, sums);
    co_await reduce_by_halving(c, rounds, paired ? sums : c.input, sums);
    for (Rank owner = fold.first_rank(other); owner < fold.first_rank(other + 1); ++owner) {
      const Slice block = c.input_blocks.of(sums, owner);
      owner == c.rank ? c.copy(block, c.output) : c.post_send(owner, block, delivery);
    }
  }
  if (holder != c.rank) c.post_recv(holder, c.output, delivery);
  if (holder != c.rank || paired) co_await c.wait(delivery);
}

// With the blocks in bit-reversed order beforehand, halving from near to far needs no delivery.
Steps reduce_scatter_permuted_halving(Call c) {
  const Slice sums = c.scratch(c.input.count);
  FrameVector<Count> starts(1, 0);
  for (Rank piece = 0; piece < c.size; ++piece) {
    const Slice block = operand_for(c, bit_reversed(piece, c.size));
    c.copy(block, sums.part(starts.back(), block.count));
    starts.push_back(starts.back() + block.count);
  }
  const Halving rounds = halving<NearFirst>(Fold(c.size), c.rank, Blocks::starting_at(starts.data()));
  starts = FrameVector<Count>();
  co_await reduce_by_halving(c, rounds, sums, sums);
  c.copy(sums.part(rounds.back().kept), c.output);
}

// Partners swap every block but those of the sender's own group, of which it needs only its own from then on.
Steps reduce_scatter_recursive_doubling(Call c) {
  const Slice sums = c.scratch(c.input.count);
  const Slice outbox = c.scratch(c.input.count);
  const Slice inbox = c.scratch(c.input.count);
  c.copy(c.input, sums);
  for (Rank distance = 1; distance < c.size; distance *= 2) {
    const DoublingGroup own(c.rank, distance, c.size);
    const DoublingGroup other(c.rank ^ distance, distance, c.size);
    if (other.count == 0) continue;
    const Slice kept = c.input_blocks.of(sums, own.first, own.count);
    const Slice absent = c.input_blocks.of(sums, other.first, other.count);
    const Slice mine = outbox.first(sums.count - kept.count);
    const Slice theirs = inbox.first(sums.count - absent.count);
    c.copy(sums.first(kept.offset), mine.first(kept.offset));
    c.copy(sums.from(kept.end()), mine.from(kept.offset));
    co_await swap_with_group(c, Ring{c.size, 0}, c.rank, distance, mine, theirs);
    c.combine(sums.first(absent.offset), other.first, theirs.first(absent.offset), sums.first(absent.offset));
    c.combine(sums.from(absent.end()), other.first, theirs.from(absent.offset), sums.from(absent.end()));
  }
  c.copy(c.input_blocks.of(sums, c.rank), c.output);
}

Steps reduce_scatter_ring(Call c) {
  const auto block = [blocks = c.input_blocks](Rank owner) { return blocks.span(owner); };
  return ring_reduce_scatter(c, block, c.rank, c.output, c.scratch(2 * c.input_blocks.longest(c.size)));
}

Steps reduce_scatter_pairwise(Call c) {
  const Ring ring{c.size, c.rank};
  Partial sum(operand_for(c, c.rank), c.output);
  for (Rank step = 1; step < c.size; ++step) {
    co_await c.exchange(ring.ahead(step), operand_for(c, ring.ahead(step)), ring.behind(step), sum.inbox(c));
    sum.absorb(c, ring.behind(step));
  }
}

Steps reduce_scatter_linear(Call c) {
  const Ring ring{c.size, c.rank};
  const Slice slots = c.scratch((c.size - 1) * c.output.count);
  const auto slot = [&](Rank from) { return Blocks::equal(c.output.count).of(slots, ring.distance_to(from) - 1); };
  Batch batch;
  for (Rank step = 1; step < c.size; ++step) c.post_recv(ring.ahead(step), slot(ring.ahead(step)), batch);
  for (Rank step = 1; step < c.size; ++step) c.post_send(ring.behind(step), operand_for(c, ring.behind(step)), batch);
  co_await c.wait(batch);
  Partial sum(operand_for(c, c.rank), c.output);
  for (Rank from = c.rank - 1; from >= 0; --from) sum.absorb(c, from, slot(from));
  for (Rank from = c.rank + 1; from < c.size; ++from) sum.absorb(c, from, slot(from));
}

Steps reduce_scatter_circulant(Call c) {
  const RotatedBlocks blocks{c.input_blocks, {c.size, c.rank}};
  const Slice turned = c.scratch(c.input.count);
  rotate(c, c.input, blocks.seam(), turned);
  co_await circulant_reduce_scatter(c, turned, blocks);
  c.copy(blocks.of(turned, 0), c.output);
}

Steps reduce_then_scatter(Call c) {
  const Slice sums = c.scratch(c.rank == 0 ? c.input.count : 0);
  co_await c.phase("reduce", c.everyone(), {c.input, sums});
  co_await c.phase("scatter", c.everyone(), {.input = sums, .output = c.output, .input_blocks = c.input_blocks});
}

Algorithm reduce_scatterv_entry(Collective collective, Collective scatter) {
  return {.collective = collective,
          .name = "reduce_scatterv",
          .body = reduce_then_scatter,
          .summary = "Reduces to rank 0, which scatters the result",
          .origin = origins::folklore,
          .rounds = "reduce + scatter",
          .bytes = "reduce + scatter",
          .phases = {{"reduce", Collective::reduce}, {"scatter", scatter}},
          .works_in_place = true};
}

}  // namespace

Family reduce_scatter_algorithms() {
  using enum Collective;
  const Family family = {
      {.name = "butterfly",
       .body = reduce_scatter_by_halving<NearFirst>,
       .summary = "Halving at distances 1, 2, 4, ..., which keeps the order of operands, and one round to deliver",
       .origin = "Träff 2005",
       .rounds = "log2 P + 1",
       .bytes = "n P"},
      {.name = "recursive_halving",
       .body = reduce_scatter_by_halving<FarFirst>,
       .summary = "Halving at distances P/2, ..., 2, 1",
       .origin = origins::mpich_paper,
       .rounds = "log2 P",
       .bytes = "n (P - 1)",
       .needs = {needs::commutative}},
      {.name = "recursive_doubling",
       .body = reduce_scatter_recursive_doubling,
       .summary = "Swaps nearly the whole vector at distances 1, 2, 4, ..., keeping the order of operands",
       .origin = origins::mpich_paper,
       .rounds = "log2 P",
       .bytes = "n (P log2 P - P + 1)",
       .works_in_place = true},
      {.name = "permuted_halving",
       .body = reduce_scatter_permuted_halving,
       .summary = "Puts the blocks in bit-reversed order, then halves at distances 1, 2, 4, ...",
       .origin = "MPICH",
       .rounds = "log2 P",
       .bytes = "n (P - 1)",
       .needs = {needs::power_of_two},
       .fallback = "recursive_doubling",
       .works_in_place = true},
      {.name = "ring",
       .body = reduce_scatter_ring,
       .summary = "Each block goes round the ring to its owner, gaining operands",
       .origin = origins::folklore,
       .rounds = "P - 1",
       .bytes = "n (P - 1)",
       .parameters = {ring_window()},
       .needs = {needs::commutative}},
      {.name = "pairwise",
       .body = reduce_scatter_pairwise,
       .summary = "Sends each block straight to its owner, one in each round",
       .origin = origins::mpich_paper,
       .rounds = "P - 1",
       .bytes = "n (P - 1)",
       .needs = {needs::commutative}},
      {.name = "circulant",
       .body = reduce_scatter_circulant,
       .summary = "Halving on a circulant graph, with no surplus ranks for any P",
       .origin = origins::circulant,
       .rounds = "log2 P",
       .bytes = "n (P - 1)",
       .needs = {needs::commutative},
       .works_in_place = true},
      {.name = "linear",
       .body = reduce_scatter_linear,
       .summary = "Sends every block to its owner at once",
       .origin = origins::folklore,
       .rounds = "1",
       .bytes = "n (P - 1)"},
  };
  return for_collectives({reduce_scatter, reduce_scatter_block}, family) +
         Family{reduce_scatterv_entry(reduce_scatter, scatterv), reduce_scatterv_entry(reduce_scatter_block, scatter)};
}

}  // namespace tutti::inline collective
