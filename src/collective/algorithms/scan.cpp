#include "collective/algorithms/families.hpp"
#include "collective/moves/along_trees.hpp"
#include "collective/moves/partial.hpp"

namespace tutti::inline collective {
namespace {

// The result of a scan or exscan, which grows as the sums of ever lower runs of ranks are put in front of it.
class Prefix {
 public:
  Prefix(const Call& c, Slice input, Slice output)
      : call_(&c),
        output_(output),
        exclusive_(c.shape().collective == Collective::exscan),
        so_far_(exclusive_ ? Slice{} : input) {}
  explicit Prefix(const Call& c) : Prefix(c, c.input, c.output) {}

  bool is_exclusive() const { return exclusive_; }
  Slice value() const { return so_far_; }
  void prepend(Slice lower) {
    so_far_.empty() ? call_->copy(lower, output_) : call_->reduce(lower, so_far_, output_);
    so_far_ = output_;
  }
  // Only rank 0 can end with nothing put in front.
  void finish() const {
    if (!exclusive_) call_->copy(so_far_, output_);
  }

 private:
  const Call* call_;
  Slice output_;
  bool exclusive_;
  Slice so_far_;
};

// A prefix that also keeps what higher ranks need from this one: the same run with the rank's own operand.
class RelayedPrefix {
 public:
  // `spare` has room for the input; only exscan needs it.
  RelayedPrefix(const Call& c, Slice input, Slice output, Slice spare)
      : call_(&c), prefix_(c, input, output), inclusive_(input), spare_(spare) {}
  explicit RelayedPrefix(const Call& c) : RelayedPrefix(c, c.input, c.output, spare_for(c, c.input.count)) {}
  static Slice spare_for(const Call& c, Count count) { return c.scratch(Prefix(c).is_exclusive() ? count : 0); }

  Slice inclusive() const { return prefix_.is_exclusive() ? inclusive_ : prefix_.value(); }
  void prepend(Slice lower) {
    if (prefix_.is_exclusive()) {
      call_->reduce(lower, inclusive_, spare_.first(lower.count));
      inclusive_ = spare_.first(lower.count);
    }
    prefix_.prepend(lower);
  }
  void finish() const { prefix_.finish(); }

 private:
  const Call* call_;
  Prefix prefix_;
  Slice inclusive_;
  Slice spare_;
};

Steps scan_recursive_doubling(Call c) {
  const Slice theirs = c.scratch(c.input.count);
  Partial group_sum(c.input, c.scratch(c.size > 2 ? c.input.count : 0));
  Prefix prefix(c);
  for (Rank distance = 1; distance < c.size; distance *= 2) {
    const Rank partner = c.rank ^ distance;
    if (partner >= c.size) continue;
    co_await c.exchange(partner, group_sum.value(), partner, theirs);
    if (distance < c.size - distance) group_sum.absorb(c, partner, theirs);
    if (partner < c.rank) prefix.prepend(theirs);
  }
  prefix.finish();
}

Steps scan_along_chain(Call c) {
  const Segments segments = segments_of(c, c.input.count, c.parameter("segment"));
  const Slice inbox = c.scratch(c.rank > 0 ? segments.length() : 0);
  const Slice spare = RelayedPrefix::spare_for(c, inbox.count);
  for (Count s = 0; s < segments.count(); ++s) {
    RelayedPrefix prefix(c, c.input.part(segments[s]), c.output.part(segments[s]), spare);
    if (c.rank > 0) {
      co_await c.recv(c.rank - 1, inbox.first(segments[s].count));
      prefix.prepend(inbox.first(segments[s].count));
    }
    if (c.rank + 1 < c.size) co_await c.send(c.rank + 1, prefix.inclusive());
    prefix.finish();
  }
}

Steps scan_direct(Call c) {
  const Blocks vectors = Blocks::equal(c.input.count);
  const Slice lower = c.scratch(c.rank * c.input.count);
  Batch batch;
  for (Rank from = 0; from < c.rank; ++from) c.post_recv(from, vectors.of(lower, from), batch);
  for (Rank to = c.rank + 1; to < c.size; ++to) c.post_send(to, c.input, batch);
  co_await c.wait(batch);
  Prefix prefix(c);
  for (Rank from = c.rank - 1; from >= 0; --from) prefix.prepend(vectors.of(lower, from));
  prefix.finish();
}

Steps scan_dissemination(Call c) {
  const Slice theirs = c.scratch(c.rank > 0 ? c.input.count : 0);
  RelayedPrefix prefix(c);
  Batch batch;
  for (Rank distance = 1; distance < c.size; distance *= 2) {
    if (distance <= c.rank) c.post_recv(c.rank - distance, theirs, batch);
    if (distance < c.size - c.rank) c.post_send(c.rank + distance, prefix.inclusive(), batch);
    co_await c.wait(batch);
    if (distance <= c.rank) prefix.prepend(theirs);
  }
  prefix.finish();
}

// Counting from 1, a rank first sums the run that ends at it and is as long as its lowest set bit. It passes that sum
// up, gets the prefix before its run, and passes its own prefix down.
Steps scan_brent_kung(Call c) {
  const Rank run = (c.rank + 1) & -(c.rank + 1);
  const Slice theirs = c.scratch(c.rank > 0 ? c.input.count : 0);
  RelayedPrefix prefix(c);
  for (Rank distance = 1; distance < run; distance *= 2) {
    co_await c.recv(c.rank - distance, theirs);
    prefix.prepend(theirs);
  }
  if (run < c.size - c.rank) co_await c.send(c.rank + run, prefix.inclusive());
  if (run <= c.rank) {
    co_await c.recv(c.rank - run, theirs);
    prefix.prepend(theirs);
  }
  for (Rank distance = run / 2; distance > 0; distance /= 2) {
    if (distance < c.size - c.rank) co_await c.send(c.rank + distance, prefix.inclusive());
  }
  prefix.finish();
}

Steps scan_two_level(Call c) {
  const Rank leader = c.leader_of(c.rank);
  const Rank last = leader + c.node().layout.size() - 1;
  co_await c.phase("intra", c.node(), {c.input, c.output});
  if (c.layout().nodes() == 1) co_return;

  const Slice before_node = c.scratch(c.output.count);
  if (c.rank == last && last != leader) co_await c.send(leader, c.output);
  if (c.rank == leader) {
    const Slice node_sum = last == leader ? c.output : c.scratch(c.output.count);
    if (last != leader) co_await c.recv(last, node_sum);
    co_await c.phase("inter", c.across_nodes(), {node_sum, before_node});
  }
  if (leader == 0) co_return;
  co_await c.phase("release", c.node(), {.output = before_node});
  c.reduce(before_node, c.output, c.output);
}

}  // namespace

Family scan_algorithms() {
  using enum Collective;
  const Family family = {
      {.name = "recursive_doubling",
       .body = scan_recursive_doubling,
       .summary = "Swaps the sums of ever larger groups at distances 1, 2, 4, ...",
       .origin = "MPICH",
       .rounds = "log2 P",
       .bytes = "n log2 P"},
      {.name = "chain",
       .body = scan_along_chain,
       .summary = "Each rank adds its operand and passes the prefix on, whole or in segments",
       .origin = origins::folklore,
       .rounds = "P + 2 S - 3",
       .bytes = "n",
       .parameters = {takes::segment(0)},
       .aliases = {{"linear"}, {"pipeline", "segment=8KiB"}}},
      {.name = "direct",
       .body = scan_direct,
       .summary = "Sends its vector to every higher rank at once",
       .origin = "SMPI",
       .rounds = "1",
       .bytes = "n (P - 1)"},
      {.name = "dissemination",
       .body = scan_dissemination,
       .summary = "Sends its prefix so far to the ranks 1, 2, 4, ... ahead",
       .origin = "Hillis and Steele 1986",
       .rounds = "log2 P",
       .bytes = "n log2 P"},
      {.name = "brent_kung",
       .body = scan_brent_kung,
       .summary = "Sums climb a binomial tree and prefixes descend it, in under 2 P messages",
       .origin = "Brent and Kung 1982",
       .rounds = "2 log2 P - 1",
       .bytes = "n log2 P"},
  };
  const Family by_node = {
      {.collective = scan,
       .name = "two_level",
       .body = scan_two_level,
       .summary = "Scans in each node, then adds the sum of the nodes before it",
       .origin = "MPICH",
       .rounds = "intra + 1 + inter + release",
       .bytes = "intra + n + inter + release",
       .phases = {{"inter", exscan}, {"intra", scan}, {"release", bcast}},
       .needs = {needs::blocked}},
  };
  return in_place(for_collectives({scan, exscan}, family) + by_node);
}

}  // namespace tutti::inline collective
