#include "sim/predict.hpp"

#include <numeric>
#include <random>

#include "harness/harness.hpp"
#include "platform/cluster.hpp"
#include "sim/toy_platform.hpp"

namespace tutti::testing {
namespace {

// One call, to be predicted with and without short cuts.
struct LongCall {
  Prediction predicted(double tolerance, const PredictOptions& options = {}) const {
    platform.model.tolerance = tolerance;
    const NodeTable nodes(placement);
    const PlainSelector selector;
    const Plan plan(selector, regular_shape(collective, nodes.layout(), bytes), parse_spec(collective, spec));
    return predict(platform, placement, plan, bytes, options);
  }

  // Says whether its loops were sampled.
  bool expect_sample_to_hold() const {
    SCOPED_TRACE(spec + " of " + std::to_string(bytes) + " bytes on " + std::to_string(placement.size()) + " ranks");
    const Prediction exact = predicted(0);
    const Prediction quick = predicted(0.01);
    EXPECT_NEAR(quick.seconds, exact.seconds, 0.01 * exact.seconds);
    EXPECT_EQ(quick.messages, exact.messages);
    EXPECT_EQ(exact.simulated_messages, exact.messages);
    return quick.simulated_messages < quick.messages;
  }

  Platform& platform;
  const Placement& placement;
  Collective collective;
  std::string spec;
  Bytes bytes;
};

// Each host has a link to the next, with the latency that `latency_from` gives.
struct ToyRing {
  ToyRing(const CostModel& model, Seconds (*latency_from)(HostId)) : placement(hosts) {
    std::iota(placement.begin(), placement.end(), 0);
    platform.hosts = hosts;
    platform.model = model;
    for (const HostId host : placement) {
      platform.routes[{host, (host + 1) % hosts}] = {platform.add({1e9, latency_from(host)})};
    }
  }

  static constexpr HostId hosts = 501;
  ToyPlatform platform;
  Placement placement;
};

const CostModel all_eager{.calls = {.eager_below = GiB, .buffered_below = GiB}};

TEST(SampledLoops, AgreeWithWholeOnesOnSeededCalls) {
  std::mt19937 random(1);
  const auto draw = [&](int least, int most) { return least + static_cast<int>(random() % to_size(most - least + 1)); };
  const std::array platforms = {"infiniband", "dragonfly", "ethernet", "stampede"};
  const std::array<std::pair<Collective, std::string>, 7> calls = {{{Collective::allreduce, "ring"},
                                                                    {Collective::allgather, "ring"},
                                                                    {Collective::reduce_scatter, "ring"},
                                                                    {Collective::bcast, "scatter_ring_allgather"},
                                                                    {Collective::bcast, "split_binary_tree"},
                                                                    {Collective::reduce, "binary_tree"},
                                                                    {Collective::allreduce, "double_binary_tree"}}};
  std::size_t sampled = 0;
  for (const auto& [collective, spec] : calls) {
    const bool is_ring = spec.find("ring") != std::string::npos;
    const Cluster cluster = load_cluster({.ranks = is_ring ? draw(370, 420) : draw(130, 150),
                                          .ranks_per_node = draw(1, 8),
                                          .platform = platforms.at(to_size(draw(0, 3)))});
    const LongCall call{*cluster.platform, cluster.placement, collective, is_ring ? spec : spec + "(segment=4KiB)",
                        is_ring ? 4 * draw(1, 50'000) : 8 * MiB};
    sampled += call.expect_sample_to_hold();
  }
  EXPECT_GE(sampled, 5);
}

TEST(SampledLoops, EagerMessagesMeetASlowRegionOnlyOnce) {
  ToyRing ring(all_eager, [](HostId host) { return host < 300 ? 1e-6 : 5e-6; });
  EXPECT_TRUE((LongCall{ring.platform, ring.placement, Collective::allgather, "ring", 100}.expect_sample_to_hold()));
}

TEST(SampledLoops, OneSlowRendezvousHoldsUpEveryRound) {
  ToyRing ring({}, [](HostId host) { return host == 7 ? 5e-6 : 1e-6; });
  const LongCall call{ring.platform, ring.placement, Collective::allgather, "ring", 100};
  const Prediction quick = call.predicted(0.01);
  EXPECT_NEAR(quick.seconds, 500 * 5.1e-6, 1e-8);
  EXPECT_LT(quick.simulated_messages, quick.messages / 3);
  EXPECT_EQ(call.predicted(0.01, {.limit = 0.99 * quick.seconds}).seconds, never);
}

TEST(SampledLoops, APipelineLongerThanTheSampleRunsWhole) {
  ToyRing ring({}, [](HostId /*host*/) { return 1e-6; });
  const LongCall call{ring.platform, ring.placement, Collective::bcast, "pipeline(segment=1KiB)", 300 * KiB};
  EXPECT_FALSE(call.expect_sample_to_hold());
}

TEST(SampledLoops, LoopsOfUnequalLengthRunWhole) {
  const Cluster cluster = load_cluster({.ranks = 257, .ranks_per_node = 1});
  const LongCall call{*cluster.platform, cluster.placement, Collective::bcast, "split_binary_tree(segment=1KiB)",
                      MiB + 1};
  EXPECT_FALSE(call.expect_sample_to_hold());
}

TEST(Predict, SavingMemoryChangesNoTime) {
  const Cluster cluster = load_cluster({.ranks = 70, .ranks_per_node = 6});
  for (const Collective collective : {Collective::allreduce, Collective::bcast, Collective::alltoall}) {
    for (const Algorithm& algorithm : algorithms_of(collective)) {
      const LongCall call{*cluster.platform, cluster.placement, collective, std::string(algorithm.name),
                          collective == Collective::alltoall ? KiB : MiB};
      EXPECT_EQ(call.predicted(0, {.saves_memory_from = 1}).seconds, call.predicted(0).seconds) << call.spec;
    }
  }
}

TEST(Predict, ReportsThePartOfItsMessagesThatHaveArrived) {
  const Cluster cluster = load_cluster({.ranks = 301});
  std::vector<double> parts;
  const LongCall call{*cluster.platform, cluster.placement, Collective::alltoall, "pairwise", 8};
  call.predicted(0.01, {.on_progress = [&](double part) { parts.push_back(part); }});
  const std::vector<double> expected = {2 / 9.03, 4 / 9.03, 6 / 9.03, 8 / 9.03};
  EXPECT_THAT(parts, ::testing::Pointwise(::testing::DoubleNear(0.02), expected));
}

}  // namespace
}  // namespace tutti::testing
