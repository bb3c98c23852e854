#include "collective/moves/across_cubes.hpp"

#include "collective/moves/partial.hpp"

namespace tutti::inline collective {

Steps fold_pair(Call c, Fold fold, Folding folding, Slice sums) {
  const Rank mate = Fold::mate(c.rank);
  if (folding == Folding::by_halves) {
    const Halving round = halving<NearFirst>(Fold(2), c.rank % 2, RepeatedHalves{c.input.count, 2});
    const Split& halves = round.front();
    Partial half(c.input.part(halves.kept), sums.part(halves.kept));
    co_await c.exchange(mate, c.input.part(halves.given), mate, half.inbox(c));
    half.absorb(c, mate);
    const Wait handed_over = fold.sits_out(c.rank) ? c.send(mate, half.value()) : c.recv(mate, sums.part(halves.given));
    co_await handed_over;
  } else if (fold.sits_out(c.rank)) {
    co_await c.send(mate, c.input);
  } else {
    Partial sum(c.input, sums);
    co_await c.recv(mate, sum.inbox(c));
    sum.absorb(c, mate);
  }
}

Steps reduce_by_halving(Call c, const Halving& rounds, Slice mine, Slice sums) {
  Slice spare;
  for (const Split& split : rounds) {
    if (mine == sums && spare.empty()) spare = c.scratch(split.kept.count);
    const Slice theirs = mine == sums ? spare.first(split.kept.count) : sums.part(split.kept);
    co_await c.exchange(split.partner, mine.part(split.given), split.partner, theirs);
    c.combine(mine.part(split.kept), split.partner, theirs, sums.part(split.kept));
    mine = sums;
  }
}

Steps gather_by_doubling(Call c, const Halving& rounds, Slice whole) {
  for (auto split = rounds.rbegin(); split != rounds.rend(); ++split) {
    co_await c.exchange(split->partner, whole.part(split->kept), split->partner, whole.part(split->given));
  }
}

Steps gather_along_grid(Call c, Sides sides, Slice whole, FoldedBlocks blocks, Sending sending) {
  const Rank me = blocks.fold.member(c.rank);
  Rank stride = 1;
  const auto held_by = [&](Rank member) { return blocks.of(whole, member - member % stride, stride); };
  Batch batch;
  for (const Rank side : sides) {
    const Line line{me, stride, side};
    for (Rank step = 1; step < side; ++step) {
      const Rank from = line.at((line.own_place() + side - step) % side);
      c.post_recv(blocks.fold.rank(from), held_by(from), batch);
    }
    for (Rank step = 0; step < side; ++step) {
      const Rank to = blocks.fold.rank(line.at(place_served(line, sending, step)));
      if (to == c.rank) continue;
      if (sending == Sending::at_once) {
        c.post_send(to, held_by(me), batch);
      } else {
        co_await c.send(to, held_by(me));
      }
    }
    co_await c.wait(batch);
    stride *= side;
  }
}

}  // namespace tutti::inline collective
