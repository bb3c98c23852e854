#include "collective/moves/around_rings.hpp"

#include <bit>

namespace tutti::inline collective {
namespace {

Rank halved_rounding_up(Rank size, int times) { return ((size - 1) >> times) + 1; }

}  // namespace

Steps ring_allgather(Call c, Slice whole, Blocks blocks, Rank own, Slice sink) {
  const Ring ranks{c.size, c.rank};
  const Ring owners{c.size, own};
  const Rank steps = c.begin_loop(c.size - 1);
  for (Rank step = 0; step < steps; ++step) {
    c.begin_round();
    const Slice next = blocks.of(whole, owners.behind(step + 1));
    co_await c.exchange(ranks.ahead(1), blocks.of(whole, owners.behind(step)), ranks.behind(1),
                        sink.empty() ? next : sink.first(next.count));
  }
}

Steps circulant_reduce_scatter(Call c, Slice turned, RotatedBlocks blocks) {
  const Slice spare = c.scratch(blocks.start(c.size / 2));
  for (Rank held = c.size; held > 1; held = halved_rounding_up(held, 1)) {
    const Rank skip = halved_rounding_up(held, 1);
    const Slice mine = blocks.of(turned, 0, held - skip);
    const Slice theirs = spare.first(mine.count);
    co_await c.exchange(blocks.ring.ahead(skip), blocks.of(turned, skip, held - skip), blocks.ring.behind(skip),
                        theirs);
    c.reduce(theirs, mine, mine);
  }
}

Steps circulant_allgather(Call c, Slice turned, RotatedBlocks blocks) {
  for (auto round = static_cast<int>(std::bit_width(to_size(c.size - 1))); round > 0; --round) {
    const Rank skip = halved_rounding_up(c.size, round);
    const Rank fresh = halved_rounding_up(c.size, round - 1) - skip;
    co_await c.exchange(blocks.ring.behind(skip), blocks.of(turned, 0, fresh), blocks.ring.ahead(skip),
                        blocks.of(turned, skip, fresh));
  }
}

}  // namespace tutti::inline collective
