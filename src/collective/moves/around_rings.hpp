#pragma once

#include "collective/call.hpp"
#include "collective/patterns/ring.hpp"

namespace tutti {

// Completes `whole`, of which this rank holds block `own` and each next rank the next block.
// A broadcast's root holds it all and must not be written to, so it gives a `sink` for what it receives.
Steps ring_allgather(Call c, Slice whole, Blocks blocks, Rank own, Slice sink = {});

// Reduces the pieces of c.input round the ring, leaving piece `own` in `result` and each next piece on the next rank.
// `piece(i)` gives a Span, and `spares` has room for two of the longest.
template <typename Pieces>
Steps ring_reduce_scatter(Call c, Pieces piece, Rank own, Slice result, Slice spares) {
  const Ring ranks{c.size, c.rank};
  const Ring pieces{c.size, own};
  Slice outgoing = c.input.part(piece(pieces.behind(1)));
  for (Rank step = 2; step <= c.size; ++step) {
    const Slice mine = c.input.part(piece(pieces.behind(step)));
    const Slice theirs = spares.part(step % 2 * (spares.count / 2), mine.count);
    co_await c.exchange(ranks.ahead(1), outgoing, ranks.behind(1), theirs);
    outgoing = step == c.size ? result : theirs;
    c.reduce(theirs, mine, outgoing);
  }
}

// The circulant moves work on a vector that is turned so that this rank's block comes first. Their distances are
// P halved again and again, rounding up, so each block is sent once whatever P is.

// Leaves the first block of `turned` fully reduced.
Steps circulant_reduce_scatter(Call c, Slice turned, RotatedBlocks blocks);
// Completes `turned` from its first block.
Steps circulant_allgather(Call c, Slice turned, RotatedBlocks blocks);

}  // namespace tutti
