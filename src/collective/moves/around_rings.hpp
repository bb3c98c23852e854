#pragma once

#include "collective/catalogue.hpp"
#include "collective/moves/burst.hpp"
#include "collective/patterns/ring.hpp"

namespace tutti::inline collective {

// Completes `whole`, of which this rank holds block `own` and each next rank the next block.
// A broadcast's root holds it all and must not be written to, so it gives a `sink` for what it receives.
Steps ring_allgather(Call c, Slice whole, Blocks blocks, Rank own, Slice sink = {});

// Reduces the pieces of c.input round the ring, leaving piece `own` in `result` and each next piece on the next rank.
// `piece(i)` gives a Span, and `spares` has room for two of the longest. The call's `window` of receives is 1 or 2.
template <typename Pieces>
Steps ring_reduce_scatter(Call c, Pieces piece, Rank own, Slice result, Slice spares) {
  const Ring ranks{c.size, c.rank};
  const auto mine = [&](Count step) {
    return c.input.part(piece(Ring{c.size, own}.behind(static_cast<Rank>(step + 2))));
  };
  const auto theirs = [&](Count step) { return spares.part(step % 2 * (spares.count / 2), mine(step).count); };
  const auto post = [&](Count step, Batch& batch) { c.post_recv(ranks.behind(1), theirs(step), batch); };
  const Rank steps = c.begin_loop(c.size - 1);
  ReceiveWindow arrivals(c.parameter("window"), steps);
  Slice outgoing = mine(-1);
  for (Rank step = 0; step < steps; ++step) {
    c.begin_round();
    if (arrivals.size() == 1 || step == 0) arrivals.slide_to(step, post);
    co_await c.send(ranks.ahead(1), outgoing);
    co_await arrivals.wait(c, step, post);
    outgoing = step + 1 == steps ? result : theirs(step);
    c.reduce(theirs(step), mine(step), outgoing);
  }
}
inline Parameter ring_window() { return {"window", 2, 1, 2}; }

// The circulant moves work on a vector that is turned so that this rank's block comes first. Their distances are
// P halved again and again, rounding up, so each block is sent once whatever P is.

// Leaves the first block of `turned` fully reduced.
Steps circulant_reduce_scatter(Call c, Slice turned, RotatedBlocks blocks);
// Completes `turned` from its first block.
Steps circulant_allgather(Call c, Slice turned, RotatedBlocks blocks);

}  // namespace tutti::inline collective
