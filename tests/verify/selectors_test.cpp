#include "harness/harness.hpp"
#include "verify/selector_sweep.hpp"

namespace tutti {
namespace {

// Rules that choose an algorithm which does nothing, but only under `when` and from just above 1 MiB to 2 MiB.
Findings verify_rules_with_a_hole(Collective collective, std::string_view when) {
  const Algorithm idle{collective, "idle", [](Call) { return Steps(); }};
  const Choice right{Spec(algorithms_of(collective).front())};
  Layers rules(1);
  rules[0][collective].rules = {{Condition::parse(when), {{MiB, right}, {2 * MiB, {Spec(idle)}}}},
                                simple_rule({}, right)};
  return verify_selector(rules, collective);
}

TEST(SelectorSweep, LooksPastThresholdsOfRanksAndBytes) {
  const Findings findings = verify_rules_with_a_hole(Collective::bcast, "ranks > 2048");
  ASSERT_EQ(findings.failures.size(), 1U);
  EXPECT_EQ(findings.failures[0].algorithm, "idle");
  EXPECT_EQ(findings.failures[0].call.text(), "2049 ranks, 1 per node, root 0, 1048577 bytes");
}

TEST(SelectorSweep, TriesEachKindOfOperationAndNodeSize) {
  const Findings findings = verify_rules_with_a_hole(Collective::allreduce, "not commutative and ppn == 11");
  ASSERT_EQ(findings.failures.size(), 1U);
  EXPECT_FALSE(findings.failures[0].call.commutative);
  EXPECT_EQ(findings.failures[0].call.ranks, 11);
}

TEST(SelectorSweep, CountsWhatIsTooLargeApart) {
  const Findings findings = verify_rules_with_a_hole(Collective::alltoall, "ranks > 4096");
  EXPECT_GT(findings.checked, 0);
  EXPECT_GT(findings.skipped, 0);
}

}  // namespace
}  // namespace tutti
