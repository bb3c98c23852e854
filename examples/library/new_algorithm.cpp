// Defines an allgather that is not in Tutti's catalogue, verifies it, and times it on a simulated cluster.

#include <fmt/core.h>

#include "platform/cluster.hpp"
#include "select/load.hpp"
#include "sim/predict.hpp"
#include "support/quantity.hpp"
#include "verify/sweep.hpp"

using namespace tutti;

namespace {

// Blocks travel round the ring both ways at once, so each goes only half of the way.
Steps two_way_ring(Call c) {
  const auto at = [&](Rank distance) { return (c.rank + distance + c.size) % c.size; };
  const auto block = [&](Rank distance) { return c.output_blocks.of(c.output, at(distance)); };
  c.copy(c.input, block(0));
  for (Rank step = 1; 2 * step <= c.size; ++step) {
    Batch batch;
    c.post_recv(at(-1), block(-step), batch);
    c.post_send(at(1), block(1 - step), batch);
    if (2 * step < c.size) {  // the block from exactly opposite comes one way only
      c.post_recv(at(1), block(step), batch);
      c.post_send(at(-1), block(step - 1), batch);
    }
    co_await c.wait(batch);
  }
}

}  // namespace

int main() {
  const Algorithm mine{
      .collective = Collective::allgather, .name = "two_way_ring", .body = two_way_ring, .works_in_place = true};

  const Findings findings = verify_algorithm(mine);
  for (const Failure& failure : findings.failures) fmt::print("{}", failure.text());
  if (!findings.failures.empty()) return 1;
  fmt::print("{} passes {} cases\n\n", mine.name, findings.checked);

  const Cluster cluster = load_cluster({.ranks = 48, .ranks_per_node = 1, .platform = "infiniband"});
  const NodeTable nodes(cluster.placement);
  const LoadedSelector vendor = load_selector({.selector = "openmpi"});
  const auto time = [&](const Spec& spec, Bytes bytes) {
    const Plan plan(*vendor.selector, regular_shape(mine.collective, nodes.layout(), bytes), spec);
    return readable_seconds(predict(*cluster.platform, cluster.placement, plan, bytes).seconds);
  };
  const Spec ring = parse_spec(mine.collective, "ring");
  const Spec vendors_choice;
  const auto print_row = [](const auto&... cells) { fmt::print("{:>6} {:>13} {:>10} {:>10}\n", cells...); };
  print_row("block", mine.name, "ring", vendor.name);
  for (const Bytes bytes : {Bytes{16}, 4 * KiB, MiB}) {
    print_row(exact_bytes(bytes), time(Spec(mine), bytes), time(ring, bytes), time(vendors_choice, bytes));
  }
}
