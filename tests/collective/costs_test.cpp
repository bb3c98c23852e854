// Holds the catalogue's formulas, and its use of memory, against the steps that the algorithms really take.

#include <map>
#include <optional>
#include <set>

#include "collective/plan.hpp"
#include "harness/harness.hpp"

namespace tutti {
namespace {

// Runs one rank alone, as if every message came at once.
class Tally final : public Executor {
 public:
  Tally(const Plan& plan, Bytes bytes, Rank rank) {
    plan.start(*this, regular_arguments(plan.shape(), bytes, rank)).begin();
  }

  void post_send(Rank /*to*/, Slice data, Batch& /*batch*/) override { sent += data.count; }
  void post_receive(Rank /*from*/, Slice into, Batch& /*batch*/) override { received += into.count; }
  bool suspend_for(Batch& /*batch*/, std::coroutine_handle<> /*waiter*/) override {
    ++waits;
    return false;
  }
  void copy(Slice from, Slice /*to*/) override { copied += from.count; }
  void reduce(Slice /*left*/, Slice /*right*/, Slice /*into*/) override {}
  Buffer allocate(Count count) override {
    scratch += count;
    return static_cast<Buffer>(buffers_++);
  }

  Count sent = 0;
  Count received = 0;
  Count waits = 0;
  Count copied = 0;
  Count scratch = 0;

 private:
  int buffers_ = static_cast<int>(Buffer::first_scratch);
};

const PlainSelector plain;

// The formulas that can be worked out at 16 ranks, 4 per node, and the others.
struct Formulas {
  std::map<std::string_view, Count> values;
  std::set<std::string_view> left_out;
  std::optional<std::int64_t> radix;  // in place of each algorithm's default
};

// Calls check(plan, the value of its formula, its ranks' tallies) for each entry that `applies` to. A formula must be
// listed, unless it is a sum of phases, which have formulas of their own.
int check_formulas(std::string_view Algorithm::*formula, const Formulas& formulas, Bytes n, const auto& applies,
                   const auto& check) {
  int checked = 0;
  for (const Collective collective : all_collectives) {
    for (const Algorithm& algorithm : algorithms_of(collective)) {
      if (!applies(algorithm)) continue;
      SCOPED_TRACE(std::string(name_of(collective)) + " " + std::string(algorithm.name));
      if (!formulas.values.contains(algorithm.*formula)) {
        EXPECT_TRUE(!algorithm.phases.empty() || formulas.left_out.contains(algorithm.*formula)) << algorithm.*formula;
        continue;
      }
      Spec spec(algorithm);
      for (std::size_t i = 0; i < spec.parameters.size(); ++i) {
        if (formulas.radix && algorithm.parameters[i].name == "radix") spec.parameters[i] = *formulas.radix;
      }
      const Plan plan(plain, regular_shape(collective, Layout::in_blocks(16, 4), n), spec);
      std::vector<Tally> ranks;
      ranks.reserve(16);
      for (Rank rank = 0; rank < 16; ++rank) ranks.emplace_back(plan, n, rank);
      check(plan, formulas.values.at(algorithm.*formula), ranks);
      ++checked;
    }
  }
  return checked;
}

TEST(Formulas, GiveTheBytesOfTheBusiestRank) {
  constexpr Bytes n = 1024;
  const std::map<std::string_view, Count> at_16_ranks = {{"0", 0},
                                                         {"n", n},
                                                         {"2 n", 2 * n},
                                                         {"3 n / 2", 3 * n / 2},
                                                         {"n log2 P", 4 * n},
                                                         {"n (P - 1)", 15 * n},
                                                         {"n P", 16 * n},
                                                         {"2 n (P - 1) / P", 30 * n / 16},
                                                         {"n P (P - 1)", 240 * n},
                                                         {"n (P log2 P - P + 1)", 49 * n},
                                                         {"n (k - 1) logk P", 6 * n},
                                                         {"n fanout", 4 * n},
                                                         {"n k", 2 * n},
                                                         {"n ((k - 1) logk N + L - 1)", 6 * n},
                                                         {"n P (k - 1) / k logk P", 32 * n}};
  const auto check = [](const Plan& plan, Bytes expected, const std::vector<Tally>& ranks) {
    Count most = 0;
    for (const Tally& rank : ranks) most = std::max({most, rank.sent, rank.received});
    EXPECT_EQ(most * plan.shape().element_bytes, expected);
  };
  // One is approximate, and the other is a bound that needs more nodes than these to be reached.
  const Formulas formulas{at_16_ranks, {"about n P^(2 - 1 / dimensions)", "2 n k"}};
  EXPECT_GT(check_formulas(
                &Algorithm::bytes, formulas, n, [](const Algorithm&) { return true; }, check),
            100);
}

TEST(Formulas, GiveTheRoundsOfCollectivesWithoutARoot) {
  const Formulas formulas{.values = {{"1", 1},
                                     {"P - 1", 15},
                                     {"S (P - 1)", 15},
                                     {"2 (P - 1)", 30},
                                     {"P / 2", 8},
                                     {"log2 P", 4},
                                     {"logk P", 2},

                                     {"2 log2 P", 8},
                                     {"log2 P + 1", 5}},
                          // In these, no rank waits exactly once in each round.
                          .left_out = {"N", "2", "2 P", "2 P - 3", "2 logk P", "2 log2 P - 1", "2 log2 P + S / 2",
                                       "2 log2 P + S - 1", "P + 2 S - 3", "dimensions (P^(1 / dimensions) - 1)"},
                          .radix = 4};
  // A rank's waits count the rounds only if it takes part in them all, and waits once in each.
  const auto applies = [](const Algorithm& algorithm) {
    return !has_root(algorithm.collective) && std::ranges::count(algorithm.parameters, "window", &Parameter::name) == 0;
  };
  const auto check = [](const Plan& /*plan*/, Count expected, const std::vector<Tally>& ranks) {
    EXPECT_EQ(std::ranges::max(ranks, {}, &Tally::waits).waits, expected);
  };
  EXPECT_GT(check_formulas(&Algorithm::rounds, formulas, 1024, applies, check), 30);
}

Tally tally_of(Collective collective, std::string_view spec, Rank ranks, Bytes bytes, Rank rank) {
  const Plan plan(plain, regular_shape(collective, Layout::in_blocks(ranks, 1), bytes), parse_spec(collective, spec));
  return {plan, bytes, rank};
}

TEST(Costs, RecursiveDoublingCopiesNothing) {
  for (Rank rank = 0; rank < 7; ++rank) {
    const Tally tally = tally_of(Collective::allreduce, "recursive_doubling", 7, 400, rank);
    EXPECT_EQ(tally.copied, 0);
    EXPECT_LE(tally.scratch, 100);
  }
  EXPECT_EQ(tally_of(Collective::allreduce, "recursive_doubling", 2, 400, 0).scratch, 0);
}

TEST(Costs, APipelineNeedsScratchForAFewSegmentsOnly) {
  EXPECT_EQ(tally_of(Collective::reduce, "pipeline(segment=4KiB)", 8, 16 * MiB, 3).scratch, 3 * KiB);
}

}  // namespace
}  // namespace tutti
