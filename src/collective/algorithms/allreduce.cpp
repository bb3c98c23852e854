#include <bit>

#include "collective/algorithms/families.hpp"

namespace tutti {
namespace {

// The first 2 * surplus ranks pair up, so that a power of two remains.
Steps allreduce_recursive_doubling(Call c) {
  const auto active = static_cast<Rank>(std::bit_floor(to_size(c.size)));
  const Rank surplus = c.size - active;
  const bool paired = c.rank < 2 * surplus;
  if (paired && c.rank % 2 == 0) {
    co_await c.send(c.rank + 1, c.input);
    co_await c.recv(c.rank + 1, c.output);
    co_return;
  }
  const Slice theirs = c.scratch(c.input.count);
  Slice mine = c.input;
  if (paired) {
    co_await c.recv(c.rank - 1, theirs);
    c.reduce(theirs, mine, c.output);
    mine = c.output;
  }
  const Rank me = paired ? c.rank / 2 : c.rank - surplus;
  for (Rank distance = 1; distance < active; distance *= 2) {
    const Rank other = me ^ distance;
    const Rank partner = other < surplus ? 2 * other + 1 : other + surplus;
    co_await c.exchange(partner, mine, partner, theirs);
    c.reduce(other < me ? theirs : mine, other < me ? mine : theirs, c.output);
    mine = c.output;
  }
  if (paired) co_await c.send(c.rank - 1, c.output);
}

}  // namespace

std::vector<Algorithm> allreduce_algorithms() {
  return {
      {.collective = Collective::allreduce,
       .name = "recursive_doubling",
       .body = allreduce_recursive_doubling,
       .summary = "Exchanges and combines whole vectors at distances 1, 2, 4, ...",
       .origin = "Thakur, Rabenseifner and Gropp 2005",
       .rounds = "log2 P",
       .bytes = "n log2 P",
       .works_in_place = true,
       .aliases = {{"openmpi:3"}, {"intel:1"}, {"mpich:recursive_doubling"}, {"smpi:rdb"}}},
  };
}

}  // namespace tutti
