// Deliberately broken algorithms: the verifier must name each fault, in the smallest case that shows it.

#include "harness/harness.hpp"
#include "verify/sweep.hpp"

namespace tutti {
namespace {

using ::testing::HasSubstr;

Rank next_rank(const Call& c) { return (c.rank + 1) % c.size; }
Rank previous_rank(const Call& c) { return (c.rank + c.size - 1) % c.size; }

// Right, and the base of most broken ones.
Steps flat_bcast(Call c) {
  if (c.rank != c.root) co_await c.recv(c.root, c.output);
  for (Rank to = 0; to < c.size && c.rank == c.root; ++to) {
    if (to != c.root) co_await c.send(to, c.output);
  }
}

// Every rank combines all inputs itself, with `fold(call, sum so far, next input, its rank)`.
template <typename Fold>
Steps flat_allreduce(Call c, Fold fold) {
  for (Rank from = 0; from < c.size; ++from) {
    Call inner = c;
    inner.root = from;
    inner.output = from == c.rank ? c.input : c.scratch(c.input.count);
    co_await flat_bcast(inner);
    if (from == 0) {
      c.copy(inner.output, c.output);
    } else {
      fold(c, c.output, inner.output, from);
    }
  }
}

Steps reversed_allreduce(Call c) {
  return flat_allreduce(c, [](const Call& call, Slice sum, Slice next, Rank) { call.reduce(next, sum, sum); });
}

Steps right_allreduce(Call c) {
  return flat_allreduce(c, [](const Call& call, Slice sum, Slice next, Rank) { call.reduce(sum, next, sum); });
}

struct Broken {
  std::string name;
  Collective collective;
  Steps (*body)(Call);
  FaultKind kind;
  Rank smallest_ranks;
  std::string message;
  bool works_in_place = false;
};

void PrintTo(const Broken& broken, std::ostream* out) { *out << broken.name; }

std::vector<Broken> wrong_results() {
  using enum Collective;
  using enum FaultKind;
  return {
      {"DoesNothing", bcast, [](Call) { return Steps(); }, wrong_data, 2, "ends with output[0] unset"},
      {"DropsTheRemainder", bcast,
       [](Call c) {
         c.output.count -= c.output.count > c.size ? c.output.count % c.size : 0;
         return flat_bcast(c);
       },
       wrong_data, 2, "output[2] unset"},
      {"SwapsBlocks", allgather,
       [](Call c) -> Steps {
         for (Rank step = 0; step < c.size; ++step) {
           co_await c.exchange((c.rank + step) % c.size, c.input, (c.rank + c.size - step) % c.size,
                               c.output_blocks.of(c.output, step));
         }
       },
       wrong_data, 2, "rank 1 ends with output[0] = element 0 of rank 1; it should be element 0 of rank 0"},
      {"MixesElements", allreduce,
       [](Call c) -> Steps {
         co_await right_allreduce(c);
         if (c.output.count > 1) c.reduce(c.output.first(1), c.output.part(1, 1), c.output.first(1));
       },
       wrong_data, 2, "combining element 0 with element 1"},
      {"CountsOneTwice", allreduce,
       [](Call c) -> Steps {
         co_await right_allreduce(c);
         c.reduce(c.output, c.input, c.output);
       },
       wrong_contributions, 2, "of ranks 0, 0-1; it should be element 0 of ranks 0-1"},
      {"SkipsRankForty", allreduce,
       [](Call c) {
         return flat_allreduce(c, [](const Call& call, Slice sum, Slice next, Rank from) {
           if (from != 40) call.reduce(sum, next, sum);
         });
       },
       wrong_contributions, 41, "of ranks 0-39; it should be element 0 of ranks 0-40"},
      {"ReversesOperands", allreduce, reversed_allreduce, wrong_order, 2, "of ranks 1, 0;"},
      {"ClaimsToWorkInPlace", allreduce, right_allreduce, wrong_contributions, 2, "of ranks 0, 0;", true},
      {"HearsOnlyFromItsNeighbour", barrier,
       [](Call c) -> Steps { co_await c.exchange(next_rank(c), {}, previous_rank(c), {}); }, early_exit, 3,
       "rank 0 can leave before rank 1 has entered"},
      {"TrustsASendToWait", barrier, flat_bcast, early_exit, 2, "rank 0 can leave before rank 1"},
  };
}

std::vector<Broken> wrong_messages() {
  using enum Collective;
  using enum FaultKind;
  return {
      {"SendsBeforeReceiving", barrier,
       [](Call c) -> Steps {
         co_await c.send(next_rank(c), {});
         co_await c.recv(previous_rank(c), {});
       },
       deadlock, 2, "rank 0 waits for 'send input[0:0] to 1'; rank 1 waits for 'send input[0:0] to 0'"},
      {"SendsOneMore", bcast,
       [](Call c) -> Steps {
         co_await flat_bcast(c);
         if (c.rank == 0) co_await c.send(1, c.output);
       },
       leftover_message, 2, "rank 1 ends without receiving"},
      {"SendsTooLittle", bcast,
       [](Call c) {
         if (c.rank == c.root) c.output.count = 1;
         return flat_bcast(c);
       },
       unequal_sizes, 2, "'send output[0:1] to 1' meets rank 1's 'receive output[0:2] from 0'"},
      {"SendsToNobody", barrier, [](Call c) -> Steps { co_await c.send(c.size, {}); }, out_of_range, 2, "no such rank"},
      {"ForgetsToWait", barrier,
       [](Call c) -> Steps {
         Batch batch;
         c.post_send(next_rank(c), {}, batch);
         co_await c.recv(previous_rank(c), {});
       },
       unfinished_batch, 2, "ends without waiting"},
      {"MovesItsBatch", barrier,
       [](Call c) -> Steps {
         Batch batch;
         c.post_send(next_rank(c), {}, batch);
         Batch moved = batch;
         co_await c.wait(moved);
       },
       unfinished_batch, 2, "moved, copied or changed a Batch"},
      {"AsksForAnUndeclaredParameter", barrier,
       [](Call c) -> Steps { co_await c.send(static_cast<Rank>(c.parameter("radix")), {}); }, exception, 2, "'radix'"},
  };
}

std::vector<Broken> wrong_accesses() {
  using enum Collective;
  using enum FaultKind;
  return {
      {"ReadsBeforeWaiting", allreduce,
       [](Call c) -> Steps {
         Batch batch;
         c.post_recv(previous_rank(c), c.output, batch);
         co_await c.send(next_rank(c), c.output);
       },
       buffer_in_flight, 2, "sends output[0:1], before it has waited for a receive"},
      {"OverwritesWhatItSends", allreduce,
       [](Call c) -> Steps {
         Batch batch;
         c.copy(c.input, c.output);
         c.post_send(next_rank(c), c.output, batch);
         co_await c.recv(previous_rank(c), c.output);
       },
       buffer_in_flight, 2, "before it has waited for a send"},
      {"ReadsFreshScratch", allreduce,
       [](Call c) -> Steps {
         co_await right_allreduce(c);
         c.copy(c.scratch(1), c.output.first(1));
       },
       unset_read, 2, "not all set"},
      {"WritesItsInput", allreduce,
       [](Call c) -> Steps {
         co_await right_allreduce(c);
         c.copy(c.output, c.input);
       },
       stray_write, 2, "copies to input[0:1]"},
      {"WritesOnTheFirstRankOfAnExscan", exscan, right_allreduce, stray_write, 2, "rank 0 copies to output"},
      {"WritesPastTheEnd", allreduce,
       [](Call c) -> Steps {
         co_await right_allreduce(c);
         c.copy(c.input, c.output.part(1, c.input.count));
       },
       out_of_range, 2, "output[1:2], but that buffer's size is 1"},
      {"CopiesOntoItself", allreduce,
       [](Call c) -> Steps {
         co_await right_allreduce(c);
         if (c.output.count > 2) c.copy(c.output.part(1, 2), c.output.first(2));
       },
       invalid_step, 2, "copies output[1:3]"},
      {"ReducesUnequalSlices", allreduce,
       [](Call c) -> Steps {
         co_await right_allreduce(c);
         c.reduce(c.input.first(0), c.output, c.output);
       },
       invalid_step, 2, "differs in size"},
  };
}

class BrokenAlgorithm : public ::testing::TestWithParam<Broken> {};

TEST_P(BrokenAlgorithm, FailsInItsSmallestCase) {
  const Broken& broken = GetParam();
  const Algorithm algorithm{
      .collective = broken.collective, .name = "broken", .body = broken.body, .works_in_place = broken.works_in_place};
  const Findings findings = verify_algorithm(algorithm);
  ASSERT_EQ(findings.failures.size(), 1U);
  const Failure& failure = findings.failures.front();
  EXPECT_EQ(name_of(failure.fault.kind), name_of(broken.kind)) << failure.text();
  EXPECT_EQ(failure.call.ranks, broken.smallest_ranks) << failure.text();
  EXPECT_THAT(failure.text(), HasSubstr(broken.message));
}

INSTANTIATE_TEST_SUITE_P(Results, BrokenAlgorithm, ::testing::ValuesIn(wrong_results()));
INSTANTIATE_TEST_SUITE_P(Messages, BrokenAlgorithm, ::testing::ValuesIn(wrong_messages()));
INSTANTIATE_TEST_SUITE_P(Accesses, BrokenAlgorithm, ::testing::ValuesIn(wrong_accesses()));

TEST(Sweep, PassesTheUnbrokenAlgorithms) {
  for (const Algorithm& algorithm :
       {Algorithm{Collective::bcast, "flat", flat_bcast}, Algorithm{Collective::allreduce, "flat", right_allreduce}}) {
    const Findings findings = verify_algorithm(algorithm, Effort::quick);
    EXPECT_GT(findings.checked, 100);
    EXPECT_TRUE(findings.failures.empty()) << findings.failures.front().text();
  }
}

TEST(Sweep, IgnoresOperandOrderOnlyIfCommutativityIsNeeded) {
  const Algorithm algorithm{.collective = Collective::allreduce,
                            .name = "reversed",
                            .body = reversed_allreduce,
                            .needs = {{"a commutative operation", [](const Shape& s) { return s.commutative; }}}};
  EXPECT_TRUE(verify_algorithm(algorithm, Effort::quick).failures.empty());
}

TEST(Sweep, DoesNotCountAFallbackAsTheAlgorithm) {
  const Algorithm algorithm{.collective = Collective::allreduce,
                            .name = "picky",
                            .body = right_allreduce,
                            .needs = {{"the impossible", [](const Shape&) { return false; }}}};
  const Findings findings = verify_algorithm(algorithm, Effort::quick);
  EXPECT_EQ(findings.checked, 0);
  ASSERT_EQ(findings.failures.size(), 1U);
  EXPECT_EQ(findings.failures.front().fault.kind, FaultKind::never_ran);
}

TEST(Sweep, ReachesFaultsOfRootLayoutAndSettingsTogether) {
  const Algorithm algorithm{.collective = Collective::bcast,
                            .name = "rare",
                            .body =
                                [](Call c) {
                                  const bool skips = !c.layout().blocked() && c.root > 0 &&
                                                     c.parameter("segment") == 8 * KiB && c.output.count > 16 * KiB;
                                  return skips ? Steps() : flat_bcast(c);
                                },
                            .parameters = {{"segment", 64 * KiB, 0, GiB, {8 * KiB}, true}}};
  const Findings findings = verify_algorithm(algorithm);
  ASSERT_EQ(findings.failures.size(), 1U);
  EXPECT_EQ(findings.failures.front().algorithm, "rare(segment=8KiB)");
  EXPECT_EQ(findings.failures.front().call.text(), "3 ranks on nodes 0 1 0, root 1, 16385 bytes");
}

TEST(Check, StopsAnAlgorithmThatNeverEnds) {
  const Algorithm algorithm{Collective::barrier, "endless", [](Call c) -> Steps {
                              for (;;) co_await c.exchange(next_rank(c), {}, previous_rank(c), {});
                            }};
  const Verdict verdict = check_case({.spec = Spec(algorithm), .ranks = 3}, PlainSelector(), {.step_limit = 1000});
  ASSERT_TRUE(verdict.fault);
  EXPECT_EQ(verdict.fault->kind, FaultKind::too_many_steps);
}

TEST(Failure, ShowsTheCaseAndEachRanksSteps) {
  const Algorithm algorithm{Collective::allreduce, "reversed", reversed_allreduce};
  const std::string text = verify_algorithm(algorithm).failures.at(0).text();
  EXPECT_THAT(text, ::testing::StartsWith("allreduce reversed: wrong operand order\n"
                                          "  with 2 ranks, 1 per node, 1 byte, non-commutative operation\n"));
  EXPECT_THAT(text, HasSubstr("rank 0: send input[0:1] to 1; wait; output[0:1] = input[0:1]; receive"));
}

}  // namespace
}  // namespace tutti
