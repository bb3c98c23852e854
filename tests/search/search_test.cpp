#include <random>

#include "harness/harness.hpp"
#include "platform/cluster.hpp"
#include "search/cost_selector.hpp"
#include "search/load.hpp"
#include "search/size_class.hpp"

namespace tutti::search {
namespace {

using enum Collective;

std::string simgrid_platform() { return testing::source_path("platforms/fat-tree-1024.xml"); }

// The simulator is the oracle for everything here.
struct Bench {
  Bench(const std::string& platform, Rank ranks, Rank per_node, const SelectorSettings& settings = {})
      : cluster(load_cluster({.ranks = ranks, .ranks_per_node = per_node, .platform = platform})),
        layout(Layout::in_blocks(ranks, per_node)),
        selector(load_selector_for(*cluster.platform, cluster.placement, settings).selector) {}

  Plan plan(Collective collective, Bytes bytes, const std::string& spec = "auto") const {
    return {*selector, regular_shape(collective, layout, bytes), parse_spec(collective, spec)};
  }
  Seconds simulated(const Plan& plan, Bytes bytes, Seconds limit = never) const {
    return predict(*cluster.platform, cluster.placement, plan, bytes, 0, limit).seconds;
  }
  // The selector's time over the best of the catalogue.
  double loss(Collective collective, Bytes bytes) const {
    const Seconds chosen = simulated(plan(collective, bytes), bytes);
    Seconds best = chosen;
    for (const Algorithm& algorithm : algorithms_of(collective)) {
      best = std::min(best, simulated(plan(collective, bytes, std::string(algorithm.name)), bytes, best));
    }
    return chosen / best;
  }
  const CostSelector& search() const { return dynamic_cast<const CostSelector&>(*selector); }

  Cluster cluster;
  Layout layout;
  std::unique_ptr<Selector> selector;
};

TEST(DefaultSelector, IsCloseToTheBestOnRandomCalls) {
  const std::vector<std::string> platforms = {"infiniband", "ethernet", "dragonfly", "stampede", simgrid_platform()};
  std::mt19937 chance(7);
  constexpr int calls = 100;
  int misses = 0;
  for (int call = 0; call < calls; ++call) {
    const auto ranks = static_cast<Rank>(2 + chance() % 39);
    const Bench bench(platforms[chance() % platforms.size()], ranks, std::min(ranks, Rank{1} << chance() % 5));
    const Collective collective = all_collectives[chance() % all_collectives.size()];
    const auto digits = static_cast<Bytes>(8 + chance() % 8);
    const Bytes bytes = collective == barrier ? 0 : (digits << chance() % 18) / 8 * 4;
    const double loss = bench.loss(collective, bytes);
    EXPECT_LE(loss, 1.5) << name_of(collective) << " of " << bytes << " on " << ranks;
    misses += loss > 1.1 ? 1 : 0;
  }
  EXPECT_LE(misses, calls / 20);
}

TEST(DefaultSelector, FollowsThePlatform) {
  EXPECT_LE(Bench(simgrid_platform(), 64, 16).loss(scan, 4), 1.03);
  EXPECT_LE(Bench(simgrid_platform(), 64, 16).loss(alltoall, 128), 1.03);
  EXPECT_LE(Bench("ethernet", 64, 16).loss(allgatherv, 2 * KiB), 1.03);
  EXPECT_LE(Bench("ethernet", 24, 8).loss(reduce, 4 * KiB), 1.03);
  EXPECT_LE(Bench("", 64, 64).loss(alltoall, 128), 1.03);
  EXPECT_LE(Bench("", 9, 8).loss(reduce_scatter, 2 * KiB), 1.03);
  EXPECT_LE(Bench("", 12, 3).loss(reduce_scatter_block, 8), 1.03);
}

TEST(DefaultSelector, CountsTheMessagesOfADirectScan) {
  EXPECT_NE(Bench(simgrid_platform(), 565, 16).plan(exscan, 24).decision().spec.text(), "direct");
}

TEST(DefaultSelector, ChoosesAlikeWhateverWasAskedBefore) {
  const std::vector<Bytes> sizes = {8, 100, 120, 3000, 4096, 70'000, 90'000};
  const Bench upwards("ethernet", 20, 4);
  std::vector<std::string> chosen;
  chosen.reserve(sizes.size());
  for (const Bytes bytes : sizes) chosen.push_back(upwards.plan(allreduce, bytes).full_spec().text());
  const Bench downwards("ethernet", 20, 4);
  for (std::size_t i = sizes.size(); i-- > 0;) {
    EXPECT_EQ(downwards.plan(allreduce, sizes[i]).full_spec().text(), chosen[i]) << sizes[i];
  }
  EXPECT_NE(chosen.front(), chosen.back());
}

TEST(DefaultSelector, LeavesForcedAlgorithmsAndRulesAlone) {
  const Bench forced("", 32, 8, {.forced = {"bcast=serial"}});
  EXPECT_EQ(forced.plan(bcast, MiB).full_spec().text(), "serial");
  EXPECT_THAT(forced.plan(allreduce, 8, "two_level").full_spec().text(), ::testing::HasSubstr("release=serial"));

  const testing::TemporaryFolder folder;
  const std::string rules = folder.write("mine.toml", "version = 1\n[bcast]\nup_to.1KiB = \"serial\"\n");
  const Bench layered("ethernet", 32, 8, {.selector = rules});
  EXPECT_EQ(layered.plan(bcast, 8).full_spec().text(), "serial");
  EXPECT_EQ(layered.plan(bcast, MiB).full_spec(), Bench("ethernet", 32, 8).plan(bcast, MiB).full_spec());
}

TEST(DefaultSelector, KeepsTheOrderOfAnOperationThatDoesNotCommute) {
  const Bench bench("", 24, 4);
  for (const Collective collective : {allreduce, reduce, reduce_scatter_block}) {
    Shape shape = regular_shape(collective, bench.layout, 256 * KiB);
    shape.commutative = shape.builtin_operation = false;
    const Plan plan(*bench.selector, shape);
    EXPECT_FALSE(needs_commutativity(plan.full_spec())) << plan.full_spec().text();
    EXPECT_TRUE(plan.decision().fallbacks.empty());
  }
}

TEST(Automatic, LosesToNoAlgorithm) {
  const Bench bench("ethernet", 14, 4, {.selector = "automatic"});
  for (const Collective collective : {allreduce, allgather, bcast}) EXPECT_EQ(bench.loss(collective, 20'000), 1);
}

TEST(Shortlist, HasDistinctAlgorithmsAndOneNearTheBest) {
  const Bench bench("ethernet", 16, 4);
  for (const Collective collective : {allreduce, alltoallv, bcast}) {
    const std::vector<Spec> specs = bench.search().shortlist(regular_shape(collective, bench.layout, MiB), MiB, 3);
    ASSERT_EQ(specs.size(), 3U);
    EXPECT_NE(specs[0].algorithm, specs[1].algorithm);
    EXPECT_LE(bench.simulated(bench.plan(collective, MiB, specs[0].text()), MiB),
              1.1 * bench.simulated(bench.plan(collective, MiB), MiB));
  }
}

// Each of these is too large to be played whole, and takes another of the short cuts.
TEST(Estimate, IsNearTheSimulatedTimeOfLargeCalls) {
  struct Case {
    Collective collective;
    std::string spec;
    Rank ranks;
    Rank per_node;
    Bytes bytes;
    double error = 0.15;
  };
  for (const auto& [collective, spec, ranks, per_node, bytes, error] : std::vector<Case>{
           {allgather, "ring", 200, 8, 4 * KiB},
           {alltoall, "pairwise", 128, 1, 64 * KiB},
           {allreduce, "ring", 384, 64, MiB},
           {allreduce, "recursive_doubling", 5000, 16, 1000, 0.25},  // smaller jobs do not show its contention
           {bcast, "double_binary_tree", 300, 4, 3 * MiB},
           {bcast, "pipeline", 100, 1, 2 * MiB},
       }) {
    const Bench bench("", ranks, per_node);
    const Plan plan = bench.plan(collective, bytes, spec);
    EXPECT_NEAR(
        bench.search().estimator().estimate(plan, bytes, never, Care::careful).seconds / bench.simulated(plan, bytes),
        1, error)
        << spec;
  }
}

TEST(SizeClasses, HoldTheSizesThatStandForThem) {
  for (Bytes first = 1; first < GiB; first = next_class(first)) {
    const Bytes last = next_class(first) - 1;
    EXPECT_EQ(fine_size(first), fine_size(last));
    EXPECT_THAT(fine_size(first), ::testing::AllOf(::testing::Ge(first), ::testing::Le(last)));
    EXPECT_EQ(coarse_size(first), coarse_size(last));
  }
}

}  // namespace
}  // namespace tutti::search
