// Two algorithms of a user's own.
//
//   tutti plugin my_algorithms.cpp -o mine.so
//   tutti verify bcast --plugin mine.so --algorithm relay
//   tutti bench bcast --plugin mine.so -np 64 --algorithm all

#include "plugin/plugin.hpp"

using namespace tutti;

namespace {

Steps relay(Call c) {
  const Ring from_root{c.size, c.root};
  const Rank v = from_root.distance_to(c.rank);
  const auto lanes = static_cast<Rank>(c.parameter("fanout"));
  if (v > 0) co_await c.recv(from_root.ahead(std::max(0, v - lanes)), c.output);
  Batch sends;
  for (Rank next = v == 0 ? 1 : v + lanes; next <= v + lanes && next < c.size; ++next) {
    c.post_send(from_root.ahead(next), c.output, sends);
  }
  co_await c.wait(sends);
}

// Made of other collectives, each of which a SPEC or the selector chooses.
Steps via_last_rank(Call c) {
  const Rank last = c.size - 1;
  const Operands inward{.input = c.input, .output = c.rank == last ? c.output : Slice{}, .root = last};
  co_await c.phase("reduce", c.everyone(), inward);
  const Operands outward{.output = c.output, .root = last};
  co_await c.phase("bcast", c.everyone(), outward);
}

}  // namespace

std::vector<Algorithm> tutti::plugin::algorithms() {
  return {{.collective = Collective::bcast,
           .name = "relay",
           .body = relay,
           .summary = "The root feeds chains of ranks that lie a fixed distance apart",
           .rounds = "P / fanout",
           .bytes = "n fanout",
           .parameters = {takes::fanout(2)}},
          {.collective = Collective::allreduce,
           .name = "via_last_rank",
           .body = via_last_rank,
           .summary = "Reduces to the last rank, which broadcasts the result",
           .rounds = "reduce + bcast",
           .bytes = "reduce + bcast",
           .phases = {{"reduce", Collective::reduce}, {"bcast", Collective::bcast, "relay"}}}};
}
