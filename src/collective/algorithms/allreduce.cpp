#include "collective/algorithms/families.hpp"
#include "collective/moves/across_cubes.hpp"
#include "collective/moves/along_trees.hpp"
#include "collective/moves/around_rings.hpp"
#include "collective/moves/partial.hpp"
#include "collective/moves/rearrange.hpp"

namespace tutti::inline collective {
namespace {

// One of a pair runs `among_members` for both, and gives the other the result.
template <typename Body>
Steps allreduce_as_pair(Call c, Fold fold, Folding folding, Body among_members) {
  co_await fold_pair(c, fold, folding, c.output);
  if (fold.sits_out(c.rank)) {
    co_await c.recv(Fold::mate(c.rank), c.output);
    co_return;
  }
  c.input = c.output;
  co_await among_members(c, fold);
  co_await c.send(Fold::mate(c.rank), c.output);
}

template <typename Body>
Steps folded(const Call& c, Fold fold, Body among_members, Folding folding = Folding::whole) {
  return fold.is_paired(c.rank) ? allreduce_as_pair(c, fold, folding, among_members) : among_members(c, fold);
}

Steps absorb_by_doubling(Messenger c, Fold fold, Partial sum) {
  for (Rank distance = 1; distance < fold.members(); distance *= 2) {
    const Rank partner = fold.rank(fold.member(c.rank) ^ distance);
    co_await c.exchange(partner, sum.value(), partner, sum.inbox(c));
    sum.absorb(c, partner);
  }
}

Steps combine_by_doubling(const Call& c, Fold fold) { return absorb_by_doubling(c, fold, {c.input, c.output}); }

Sides multiplying_sides(const Call& c) { return radix_sides(c.size, static_cast<Rank>(c.parameter("radix"))); }

// Every rank of a line combines from left to right, so that all round alike.
Steps combine_by_multiplying(Call c, Fold fold) {
  const Sides sides = multiplying_sides(c);
  const Slice slots = c.scratch((sides.front() - 1) * c.input.count);
  Line line{fold.member(c.rank), 1, 1};
  Batch batch;
  for (const Rank side : sides) {
    line = {line.rank, line.stride * line.length, side};
    const Rank own = line.own_place();
    const auto operand = [&](Rank place) {
      return place == own ? c.input : Blocks::equal(c.input.count).of(slots, place < own ? place : place - 1);
    };
    for (Rank step = 1; step < side; ++step) {
      const Rank from = (own + side - step) % side;
      c.post_recv(fold.rank(line.at(from)), operand(from), batch);
      c.post_send(fold.rank(line.at((own + step) % side)), c.input, batch);
    }
    co_await c.wait(batch);
    for (Rank place = 1; place < side; ++place) {
      c.reduce(place <= std::max(own, 1) ? operand(0) : c.output, operand(place), place < own ? operand(0) : c.output);
    }
    c.input = c.output;
  }
}

template <typename Pairing, auto cut>
Steps halve_then_double(Call c, Fold fold) {
  const Halving rounds = halving<Pairing>(fold, fold.member(c.rank), cut(c.input.count, fold.members()));
  co_await reduce_by_halving(c, rounds, c.input, c.output);
  co_await gather_by_doubling(c, rounds, c.output);
}

RepeatedHalves repeated_halves(Count total, Rank pieces) { return {total, pieces}; }

// Each lap round the ring reduces one part of every piece; one allgather then spreads them all.
Steps allreduce_in_laps(Call c, Rank laps) {
  const Blocks pieces = Blocks::even(c.input.count, c.size);
  const Rank own = Ring{c.size, c.rank}.ahead(1);
  const Slice spares = c.scratch(2 * Blocks::even(pieces.count(0), laps).count(0));
  for (Rank lap = 0; lap < laps; ++lap) {
    const auto part_of = [&](Rank piece) {
      const Span part = Blocks::even(pieces.count(piece), laps).span(lap);
      return Span{pieces.start(piece) + part.start, part.count};
    };
    co_await ring_reduce_scatter(c, part_of, own, c.output.part(part_of(own)), spares);
  }
  co_await ring_allgather(c, c.output, pieces, own);
}

Steps allreduce_segmented_ring(Call c) {
  const Count per_lap = c.size * segments_of(c, c.input.count, c.parameter("segment")).length();
  const Count nearest = (c.input.count + (per_lap - 1) / 2) / per_lap;
  return allreduce_in_laps(c, static_cast<Rank>(std::clamp<Count>(nearest, 1, Blocks::endless - 1)));
}

Steps allreduce_circulant(Call c) {
  const RotatedBlocks pieces{Blocks::even(c.input.count, c.size), {c.size, c.rank}};
  const Slice turned = c.scratch(c.input.count);
  rotate(c, c.input, pieces.seam(), turned);
  co_await circulant_reduce_scatter(c, turned, pieces);
  co_await circulant_allgather(c, turned, pieces);
  rotate_back(c, turned, pieces.seam(), c.output);
}

Steps allreduce_two_level_tree(Call c) {
  const auto binomial = [](Rank v, Rank size) { return knomial_tree(v, size, 2); };
  const auto place_of = [&](Rank rank) { return tree_of_nodes(c.layout(), rank, binomial, binomial); };
  const auto height =
      std::bit_width(to_size(c.layout().nodes() - 1)) + std::bit_width(to_size(c.layout().most_per_node() - 1));
  FrameVector<Stream> streams;
  streams.push_back({place_of(c.rank), depth_in(place_of, c.rank), {0, c.input.count}});
  return stream_in_lockstep(c, std::move(streams), static_cast<Rank>(height), Flow::up_then_down,
                            c.parameter("segment"));
}

}  // namespace

Family allreduce_algorithms() {
  Family family = {
      {.name = "recursive_doubling",
       .body = [](Call c) { return folded(c, Fold(c.size), combine_by_doubling); },
       .summary = "Exchanges and combines whole vectors at distances 1, 2, 4, ...",
       .origin = origins::mpich_paper,
       .rounds = "log2 P",
       .bytes = "n log2 P"},
      {.name = "recursive_multiplying",
       .body =
           [](Call c) {
             return folded(c, Fold(c.size, volume(multiplying_sides(c)), Fold::odd), combine_by_multiplying);
           },
       .summary = "Exchanges whole vectors within groups of k ranks, at distances 1, k, k^2, ...",
       .origin = origins::multiplying,
       .rounds = "logk P",
       .bytes = "n (k - 1) logk P",
       .parameters = {takes::radix(4)}},
      {.name = "reduce_scatter_allgather",
       .body = [](Call c) { return folded(c, Fold(c.size), halve_then_double<NearFirst, Blocks::rounded_down>); },
       .summary = "Recursive halving, then recursive doubling; surplus ranks first hand over whole vectors",
       .origin = origins::mpich_paper,
       .rounds = "2 log2 P",
       .bytes = "2 n (P - 1) / P"},
      {.name = "rabenseifner",
       .body =
           [](Call c) {
             return folded(c, Fold(c.size, Fold::even), halve_then_double<NearFirst, repeated_halves>,
                           Folding::by_halves);
           },
       .summary = "Recursive halving, then recursive doubling; surplus ranks first reduce half of a pair's vectors",
       .origin = origins::rabenseifner,
       .rounds = "2 log2 P",
       .bytes = "2 n (P - 1) / P"},
      {.name = "ring",
       .body = [](Call c) { return allreduce_in_laps(c, 1); },
       .summary = "Pieces go round a ring once to be reduced, and once more to be shared",
       .origin = "Patarasuk and Yuan 2009",
       .rounds = "2 (P - 1)",
       .bytes = "2 n (P - 1) / P",
       .parameters = {ring_window()},
       .needs = {needs::commutative}},
      {.name = "segmented_ring",
       .body = allreduce_segmented_ring,
       .summary = "The ring, reducing one segment of every piece in each lap",
       .origin = "Open MPI",
       .rounds = "(S / P + 1) (P - 1)",
       .bytes = "2 n (P - 1) / P",
       .parameters = {takes::segment(MiB), ring_window()},
       .needs = {needs::commutative}},
      {.name = "swing",
       .body = [](Call c) { return folded(c, Fold(c.size), halve_then_double<Swing, Blocks::even>); },
       .summary = "Halving and doubling with partners that swing from side to side, a third closer than by doubling",
       .origin = "De Sensi, Bonato, Saam and Hoefler 2024",
       .rounds = "2 log2 P",
       .bytes = "2 n (P - 1) / P",
       .needs = {needs::commutative}},
      {.name = "circulant",
       .body = allreduce_circulant,
       .summary = "Halving and doubling on a circulant graph, with no surplus ranks for any P",
       .origin = origins::circulant,
       .rounds = "2 log2 P",
       .bytes = "2 n (P - 1) / P",
       .needs = {needs::commutative}},
      {.name = "double_binary_tree",
       .body = [](Call c) { return stream_through_twin_trees(c, Flow::up_then_down); },
       .summary =
           "Each half climbs and descends one of two binary trees; the inner ranks of one are leaves of the other",
       .origin = origins::two_trees,
       .rounds = "2 log2 P + S / 2",
       .bytes = "2 n",
       .parameters = {takes::segment(32 * KiB)},
       .needs = {needs::commutative}},
      {.name = "two_level_tree",
       .body = allreduce_two_level_tree,
       .summary = "Segments climb binomial trees in the nodes and among the leaders while earlier ones descend",
       .origin = "SMPI",
       .rounds = "2 log2 P + S - 1",
       .bytes = "n log2 P",
       .parameters = {takes::segment(16 * KiB)},
       .needs = {needs::commutative}},
  };
  return for_collectives({Collective::allreduce}, in_place(std::move(family)));
}

}  // namespace tutti::inline collective
