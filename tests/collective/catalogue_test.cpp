#include <set>
#include <thread>

#include "collective/declarations.hpp"
#include "collective/patterns/ring.hpp"
#include "collective/plan.hpp"
#include "harness/harness.hpp"
#include "verify/sweep.hpp"

namespace tutti {
namespace {

using enum Collective;
using testing::refuses_with;

TEST(Catalogue, StartsEachCollectiveWithAnEntryThatFitsAnyCall) {
  for (const Collective collective : all_collectives) {
    const Algorithm& first = algorithms_of(collective).front();
    EXPECT_TRUE(first.needs.empty() && first.phases.empty()) << name_of(collective);
  }
}

TEST(Catalogue, HasUniqueNamesThatPrintAndParseBack) {
  for (const Collective collective : all_collectives) {
    std::set<std::string> seen;
    for (const Algorithm& algorithm : algorithms_of(collective)) {
      std::vector<std::string> names = {std::string(algorithm.name)};
      for (const Alias& alias : algorithm.aliases) names.push_back(alias.name);
      for (const std::string& name : names) {
        const Spec spec = parse_spec(collective, name);
        EXPECT_TRUE(seen.insert(name).second) << name;
        EXPECT_EQ(spec.algorithm, &algorithm) << name;
        EXPECT_TRUE(parse_spec(collective, spec.text()) == spec) << name;
      }
    }
  }
}

TEST(Catalogue, RefusesNamesWithAnAlternativeThatExists) {
  for (const Refusal& refusal : refusals()) {
    const std::string nearest = parse_spec(refusal.collective, refusal.nearest).text();
    EXPECT_THAT([&] { parse_spec(refusal.collective, refusal.name); }, refuses_with("nearest algorithm is " + nearest));
  }
  EXPECT_THAT([] { parse_spec(bcast, "smpi:ompi"); }, refuses_with("--selector"));
}

TEST(Specs, TakeAnyCaseAndSpacing) {
  EXPECT_EQ(parse_spec(bcast, " OpenMPI:2 ( Fanout = 3, segment=64k ) ").text(), "chain(fanout=3,segment=64KiB)");
  EXPECT_EQ(parse_spec(allgather, "smpi:NTSLR").text(), "ring");
}

TEST(Specs, SayWhatIsWrong) {
  EXPECT_THAT([] { parse_spec(bcast, "binomal"); }, refuses_with("binomial"));
  EXPECT_THAT([] { parse_spec(bcast, "smpi:flatree"); }, refuses_with("smpi:flattree"));
  EXPECT_THAT([] { parse_spec(bcast, "knomial(radix=1)"); }, refuses_with("from 2 to"));
  EXPECT_THAT([] { parse_spec(bcast, "knomial(radix=four)"); },
              refuses_with("radix of knomial must be a whole number"));
  EXPECT_THAT([] { parse_spec(bcast, "knomial(radix=4"); }, refuses_with("')'"));
  EXPECT_THAT([] { parse_spec(bcast, "two_level(inter=native)"); }, refuses_with("not a phase"));
}

TEST(Specs, NameTheirSubstitutes) {
  EXPECT_EQ(parse_spec(alltoall, "intel:4").substitution(),
            "Plum's algorithm is unpublished; scattered stands in for it");
  EXPECT_EQ(parse_spec(alltoall, "scattered").substitution(), "");
}

TEST(Specs, KnowWhetherTheyNeedCommutativity) {
  EXPECT_TRUE(needs_commutativity(parse_spec(allreduce, "ring")));
  EXPECT_TRUE(needs_commutativity(parse_spec(allreduce, "reduce_bcast(reduce=chain)")));
  EXPECT_FALSE(needs_commutativity(parse_spec(allreduce, "reduce_bcast")));
  EXPECT_FALSE(needs_commutativity(parse_spec(reduce_scatter, "permuted_halving")));
}

TEST(Plans, FallBackWithAReason) {
  const PlainSelector selector;
  const Plan plan(selector, regular_shape(allgather, Layout::in_blocks(6, 1), 8),
                  parse_spec(allgather, "distance_halving"));
  EXPECT_EQ(plan.full_spec().text(), "bruck");
  ASSERT_EQ(plan.decision().fallbacks.size(), 1U);
  EXPECT_EQ(plan.decision().fallbacks[0].reason, "needs a power of two of ranks");
}

TEST(Plans, FillInThePhasesThatRun) {
  const PlainSelector selector;
  const auto runs = [&](Rank per_node) {
    const Shape shape = regular_shape(allreduce, Layout::in_blocks(8, per_node), 64);
    return Plan(selector, shape, parse_spec(allreduce, "two_level")).full_spec().text();
  };
  EXPECT_EQ(runs(4), "two_level(inter=recursive_doubling,intra=binomial,release=binomial)");
  EXPECT_EQ(runs(1), "two_level(inter=recursive_doubling)");
}

// The example of docs/adding-an-algorithm.md.
Steps bcast_relay(Call c) {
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

TEST(OwnAlgorithms, RunWithoutJoiningTheCatalogue) {
  const Algorithm relay{.collective = bcast, .name = "relay", .body = bcast_relay, .parameters = {takes::fanout(2)}};
  EXPECT_EQ(make_spec(relay, "fanout=3").text(), "relay(fanout=3)");
  const Findings findings = verify_algorithm(relay, Effort::quick);
  EXPECT_GT(findings.checked, 10);
  EXPECT_TRUE(findings.failures.empty());
}

TEST(Frames, OutliveTheThreadThatTookThem) {
  FrameVector<int> numbers;
  std::thread([&] { numbers.assign(100, 7); }).join();
  std::thread([] { FrameVector<int>(100, 8).clear(); }).join();
  EXPECT_THAT(numbers, ::testing::Each(7));
}

}  // namespace
}  // namespace tutti
