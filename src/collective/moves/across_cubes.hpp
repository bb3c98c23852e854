#pragma once

#include "collective/call.hpp"
#include "collective/patterns/grid.hpp"
#include "collective/patterns/halving.hpp"

namespace tutti::inline collective {

// How a pair of ranks becomes one member of a fold.
enum class Folding {
  whole,     // one sends its vector to the other
  by_halves  // each reduces half, and then one sends its half to the other
};

// Leaves the sum of a pair's inputs in `sums` on the rank that stays. Both ranks of the pair take part.
Steps fold_pair(Call c, Fold fold, Folding folding, Slice sums);

// Recursive halving of `mine`, leaving the last round's kept span reduced in `sums`, which may be `mine` itself.
// The rounds must outlive the steps.
Steps reduce_by_halving(Call c, const Halving& rounds, Slice mine, Slice sums);
// Retraces those rounds to complete `whole`.
Steps gather_by_doubling(Call c, const Halving& rounds, Slice whole);

// How a rank serves the others of its line: together, or one after another from the next or from the first.
enum class Sending { at_once, from_next, from_first };
inline Sending mesh_sending(int dimensions) { return dimensions == 2 ? Sending::from_first : Sending::from_next; }

// The place that is served at a step from 0 to the line's length - 1. One of them is the rank's own.
inline Rank place_served(const Line& line, Sending sending, Rank step) {
  return sending == Sending::from_first ? step : (line.own_place() + step) % line.length;
}

// Completes `whole` among a fold's members: along each side of their grid in turn, all swap all that they hold.
Steps gather_along_grid(Call c, Sides sides, Slice whole, FoldedBlocks blocks, Sending sending);

// The numbers whose data v holds before the round of recursive doubling at `distance`.
struct DoublingGroup {
  Rank first;
  Rank count;

  DoublingGroup(Rank v, Rank distance, Rank size)
      : first(std::min(v & -distance, size)), count(std::min(distance, size - first)) {}
};

// One round of recursive doubling on any number of ranks, for v, whose partner's group must not be empty. Where that
// group is short, those who have a partner pass what they get on to those who have none.
template <typename Naming>
Steps swap_with_group(Call c, Naming rank_of, Rank v, Rank distance, Slice mine, Slice theirs) {
  const Rank partner = v ^ distance;
  if (partner < c.size) co_await c.exchange(rank_of(partner), mine, rank_of(partner), theirs);
  const Rank served = DoublingGroup(partner, distance, c.size).count;
  for (Rank step = distance / 2; step > 0 && served < distance; step /= 2) {
    const bool has_it = v % (2 * step) < served;
    const bool peer_has_it = (v ^ step) % (2 * step) < served;
    if (has_it && !peer_has_it) co_await c.send(rank_of(v ^ step), theirs);
    if (!has_it && peer_has_it) co_await c.recv(rank_of(v ^ step), theirs);
  }
}

// Completes `whole`, of which rank_of(i) holds block i; this rank is number v. For `sink`, see ring_allgather().
template <typename Naming>
Steps doubling_allgather(Call c, Naming rank_of, Rank v, Slice whole, Blocks blocks, Slice sink = {}) {
  for (Rank distance = 1; distance < c.size; distance *= 2) {
    const DoublingGroup own(v, distance, c.size);
    const DoublingGroup other(v ^ distance, distance, c.size);
    if (other.count == 0) continue;
    const Slice theirs = blocks.of(whole, other.first, other.count);
    co_await swap_with_group(c, rank_of, v, distance, blocks.of(whole, own.first, own.count),
                             sink.empty() ? theirs : sink.first(theirs.count));
  }
}

}  // namespace tutti::inline collective
