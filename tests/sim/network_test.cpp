#include <random>

#include "harness/harness.hpp"
#include "sim/arrivals.hpp"
#include "sim/toy_platform.hpp"

namespace tutti::testing {
namespace {

constexpr Link gigabit{125e6, 50e-6};

// The figures are those that smpirun 3.32 prints with network/optim:Full.
void expect_microseconds(const Platform& platform, const std::vector<Posting>& traffic,
                         const std::vector<double>& expected) {
  std::vector<double> arrivals = simulated_arrivals(platform, traffic);
  for (double& arrival : arrivals) arrival *= 1e6;
  EXPECT_THAT(arrivals, ::testing::Pointwise(::testing::DoubleNear(1e-3), expected));
}

TEST(WorkedExample, OneMessage) {
  ToyPlatform flat = toy_tree(4, gigabit, smpi_defaults());
  expect_microseconds(flat, {{0, 1, 1024}}, {219.358});
  expect_microseconds(flat, {{0, 1, 0}}, {201.625});
  expect_microseconds(flat, {{0, 1, 65456}}, {1099.385});
  expect_microseconds(flat, {{0, 1, 65457}}, {1721.166});
  expect_microseconds(flat, {{0, 1, MiB}}, {10081.963});
  expect_microseconds(flat, {{0, 1, 1024, 0, 1e-3}}, {1219.358});
  flat.model.calls.eager_below = 65536;
  expect_microseconds(flat, {{0, 1, 1024, 0, 1e-3}}, {1000});
  expect_microseconds(flat, {{0, 1, 1024, 0, 1e-3, SendMode::synchronous}}, {1219.358});
}

TEST(WorkedExample, Exchange) {
  expect_microseconds(toy_tree(4, gigabit, smpi_defaults()), {{0, 1, MiB}, {1, 0, MiB}}, {10527.844, 10527.844});
}

TEST(WorkedExample, Incast) {
  const ToyPlatform flat = toy_tree(4, gigabit, smpi_defaults());
  expect_microseconds(flat, {{1, 0, MiB}, {2, 0, MiB}, {3, 0, MiB}}, {27917.170, 27917.170, 27917.170});
  expect_microseconds(flat, {{1, 0, MiB}, {2, 0, 10000, 2e-3}}, {10218.400, 2532.173});
}

TEST(WorkedExample, Weights) {
  expect_microseconds(toy_tree(8, gigabit, smpi_defaults(), 4), {{1, 0, MiB}, {4, 0, MiB}}, {13958.585, 18999.567});
}

TEST(WorkedExample, NoLinkIsOverbooked) {
  expect_microseconds(toy_tree(4, gigabit, smpi_defaults()), {{3, 2, MiB}, {0, 2, MiB, 1e-3}, {1, 0, MiB, 0, 1e-3}},
                      {17999.567, 18999.567, 11310.620});
}

TEST(WorkedExample, Loopback) {
  ToyPlatform platform = toy_tree(1, gigabit, smpi_defaults());
  platform.routes[{0, 0}] = {platform.add({1e10, 0, Sharing::fatpipe})};
  expect_microseconds(platform, {{0, 0, MiB}, {0, 0, MiB}}, {111.470, 111.470});
}

// Random platforms and traffic. Few values are drawn from, so that ties are common.
class Draw {
 public:
  explicit Draw(unsigned seed) : random_(seed) {}

  int below(int end) { return static_cast<int>(random_() % static_cast<unsigned>(end)); }
  template <typename T>
  T among(std::initializer_list<T> values) {
    return values.begin()[below(static_cast<int>(values.size()))];
  }

  CostModel model() {
    CostModel model = smpi_defaults();
    if (below(2) == 0)
      model = {.calls = {.eager_below = 8 * KiB, .buffered_below = 16 * KiB}, .handshake_latencies = 2};
    if (below(4) == 0) model.rendezvous_reverse_load = 0.6;
    if (below(4) == 0) model.cross_traffic = among({0.0, 0.05, 0.5});
    if (below(2) == 0) model.tcp_window_bytes = 4000;
    model.precision = 1e-15;
    model.tolerance = 0;
    return model;
  }

  Link link(bool may_be_pipe) {
    return {among({1e7, 1.25e8, 1.25e8, 3e8, 1e9}), among({0.0, 1e-6, 2e-5, 5e-5}),
            may_be_pipe && below(3) == 0 ? Sharing::fatpipe : Sharing::shared};
  }

  // Routes are any links at all: asymmetric, and with repeats.
  ToyPlatform tangle() {
    ToyPlatform platform = toy_tree(2 + below(7), {}, model());
    const bool has_pipes = below(2) == 0;
    for (Link& each : platform.links) each = link(has_pipes);
    const LinkId common_links = platform.link_count();
    for (auto& [hosts, route] : platform.routes) {
      route.resize(to_size(1 + below(4)));
      for (LinkId& id : route) id = below(common_links);
      if (hosts.first == hosts.second) route = {platform.add(link(true))};
    }
    return platform;
  }

  ToyPlatform tree() { return toy_tree(4 + below(12), link(false), model(), among({0, 2, 4})); }

  ToyPlatform uneven_tree() {
    ToyPlatform platform = toy_tree(20 + below(20), link(false), model(), among({0, 4, 10}));
    const int evenness = among({2, 8, 1000});
    for (Link& each : platform.links) {
      if (below(evenness) == 0) each = link(below(4) == 0);
    }
    return platform;
  }

  // Long messages, mostly to or from a few hosts.
  std::vector<Posting> crowd(HostId hosts, int messages) {
    std::vector<Posting> crowd = traffic(hosts, messages);
    const HostId centres = among({1, 2, 3, hosts});
    const int inward = below(5);
    for (Posting& posting : crowd) {
      posting.payload += 200 * KiB;
      if (below(8) > 0) (below(4) < inward ? posting.to : posting.from) = below(centres);
    }
    return crowd;
  }

  std::vector<Posting> traffic(HostId hosts, int messages) {
    const bool in_step = below(2) == 0;
    const auto time = [&] { return in_step ? 1e-3 * below(3) : 1e-7 * below(100'000); };
    std::vector<Posting> traffic;
    for (int i = 0; i < messages; ++i) {
      const Bytes payload = in_step ? among<Bytes>({0, KiB, 100 * KiB}) : below(1 << below(20));
      traffic.push_back({below(hosts), below(hosts), payload, time(), time(),
                         among({SendMode::standard, SendMode::standard, SendMode::synchronous, SendMode::buffered})});
    }
    return traffic;
  }

 private:
  std::mt19937 random_;
};

void expect_agreement(const Platform& platform, const std::vector<Posting>& traffic, double tolerance) {
  const std::vector<Seconds> simulated = simulated_arrivals(platform, traffic);
  const std::vector<Seconds> reference = reference_arrivals(platform, traffic);
  for (std::size_t i = 0; i < traffic.size(); ++i) {
    ASSERT_NEAR(simulated[i], reference[i], tolerance * reference[i] + 1e-14) << "message " << i;
  }
}

TEST(RandomTraffic, AgreesWithThePlainSolver) {
  for (unsigned seed = 0; seed < 750; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const ToyPlatform platform = seed % 3 == 0 ? draw.tree() : draw.tangle();
    expect_agreement(platform, draw.traffic(platform.hosts, 2 + draw.below(80)), 1e-7);
  }
}

TEST(RandomTraffic, AgreesInACrowd) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const ToyPlatform platform = draw.uneven_tree();
    expect_agreement(platform, draw.crowd(platform.hosts, 120), 1e-7);
  }
}

TEST(RandomTraffic, StaysWithinTheToleranceInALargeCrowd) {
  int approximated = 0;
  for (unsigned seed = 0; seed < 2; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    ToyPlatform platform = draw.uneven_tree();
    platform.model.tolerance = 0.01;
    const std::vector<Posting> traffic = draw.crowd(platform.hosts, 600);
    const std::vector<Seconds> simulated = simulated_arrivals(platform, traffic);
    const std::vector<Seconds> reference = reference_arrivals(platform, traffic);
    double worst = 0;
    for (std::size_t i = 0; i < traffic.size(); ++i) worst = std::max(worst, std::abs(simulated[i] / reference[i] - 1));
    EXPECT_LT(worst, 0.04);
    EXPECT_NEAR(std::ranges::max(simulated) / std::ranges::max(reference), 1, 0.002);
    approximated += worst > 1e-7;
  }
  EXPECT_GT(approximated, 0);
}

TEST(RandomTraffic, AgreesWhenRoutesAreTooManyToRemember) {
  Draw draw(1);
  const ToyPlatform platform = toy_tree(100, gigabit, smpi_defaults(), 10);
  std::vector<Posting> traffic;
  std::vector<Seconds> expected;
  for (int burst = 0; burst < 100; ++burst) {
    // Lone messages fill the cache of routes, while a long contended pair must stay in it.
    const Seconds start = burst;
    const std::vector<Posting> pair = {{burst, 0, 50 * MiB, start}, {draw.below(100), 0, 50 * MiB, start}};
    for (const Seconds arrival : reference_arrivals(platform, pair)) expected.push_back(arrival);
    traffic.insert(traffic.end(), pair.begin(), pair.end());
  }
  for (HostId i = 0; i < 100 * 100; ++i) traffic.push_back({i / 100, i % 100, 0, 0.01 * i});
  const std::vector<Seconds> arrivals = simulated_arrivals(platform, traffic);
  for (std::size_t i = 0; i < expected.size(); ++i) ASSERT_NEAR(arrivals[i], expected[i], 2e-5) << i;
}

struct Stopwatch {
  void note(std::uint64_t tag) { notes.emplace_back(tag, simulation.now()); }
  Callback callback(std::uint64_t tag) { return Callback::to<&Stopwatch::note>(this, tag); }
  void run() {
    while (simulation.advance()) {
    }
  }

  Simulation simulation;
  std::vector<std::pair<std::uint64_t, Seconds>> notes;
};

auto noted(std::uint64_t tag, Seconds time) { return ::testing::Pair(tag, ::testing::DoubleNear(time, 1e-12)); }

TEST(Simulation, RanksShareTheCoresOfTheirHost) {
  ToyPlatform platform = toy_tree(2, gigabit, {});
  platform.cores = 2;
  const Placement placement = {0, 0, 0, 1};
  Stopwatch watch{{platform, placement}};
  watch.simulation.compute(1, 2e-3, watch.callback(1));
  watch.simulation.compute(0, 1e-3, watch.callback(0));
  watch.simulation.compute(2, 2.1e-3, watch.callback(2));
  watch.simulation.compute(3, 2e-3, watch.callback(3));
  watch.run();
  EXPECT_THAT(watch.notes,
              ::testing::ElementsAre(noted(0, 1.5e-3), noted(3, 2e-3), noted(1, 2.5e-3), noted(2, 2.6e-3)));
  EXPECT_TRUE(watch.simulation.idle());
}

TEST(Simulation, CloseEventsHappenTogetherAndEqualOnesKeepTheirOrder) {
  const ToyPlatform platform = toy_tree(1, gigabit, {});
  const Placement placement = {0};
  Stopwatch watch{{platform, placement}};
  watch.simulation.at(1 + 0.5e-9, watch.callback(0));
  watch.simulation.at(1, watch.callback(1));
  watch.simulation.at(1e-12, watch.callback(2));
  watch.simulation.at(1, watch.callback(3));
  watch.simulation.at(-1, watch.callback(4));
  while (watch.simulation.advance(0.5)) {
  }
  EXPECT_FALSE(watch.simulation.idle());
  EXPECT_EQ(watch.notes.size(), 2);
  watch.run();
  EXPECT_THAT(watch.notes, ::testing::ElementsAre(noted(4, 0), noted(2, 1e-9), noted(1, 1), noted(3, 1), noted(0, 1)));
}

TEST(Simulation, OnlyARendezvousLoadsTheWayBack) {
  const ToyPlatform platform =
      toy_tree(2, {1e9, 0}, {.calls = {.buffered_below = 2'000'000}, .rendezvous_reverse_load = 0.5});
  EXPECT_NEAR(simulated_arrivals(platform, {{0, 1, 1'000'000}, {1, 0, 1'000'000}})[0], 1e-3, 1e-8);
  EXPECT_NEAR(simulated_arrivals(platform, {{0, 1, 2'000'000}})[0], 2e-3, 1e-8);
  EXPECT_NEAR(simulated_arrivals(platform, {{0, 1, 2'000'000}, {1, 0, 2'000'000}})[0], 3e-3, 1e-8);
}

TEST(Simulation, EagerMessagesInOrderQueueUpForEachPairOfRanks) {
  const CostModel model{.calls = {.eager_below = GiB, .buffered_below = GiB}, .eager_in_order = true};
  const std::vector<Posting> traffic = {{0, 1, 1'000'000}, {0, 1, 1'000'000}, {0, 2, 2'000'000}, {0, 1, 1'000'000, 1}};
  const std::vector<Seconds> expected = {2e-3, 4e-3, 4e-3, 1.001};
  EXPECT_THAT(simulated_arrivals(toy_tree(3, {1e9, 0}, model), traffic),
              ::testing::Pointwise(::testing::DoubleNear(1e-8), expected));
}

TEST(Simulation, ARanksMessagesShareItsBandwidthInEachDirection) {
  const ToyPlatform platform = toy_tree(4, {1e12, 0}, {.rank_network_bandwidth = 1e9});
  const auto last_arrival = [&](const std::vector<Posting>& traffic) {
    return std::ranges::max(simulated_arrivals(platform, traffic));
  };
  EXPECT_NEAR(last_arrival({{0, 1, 1'000'000}, {0, 2, 1'000'000}, {0, 3, 1'000'000}}), 3e-3, 1e-8);
  EXPECT_NEAR(last_arrival({{1, 0, 1'000'000}, {2, 0, 1'000'000}, {3, 0, 1'000'000}}), 3e-3, 1e-8);
  EXPECT_NEAR(last_arrival({{0, 1, 1'000'000}, {1, 0, 1'000'000}, {2, 3, 1'000'000}}), 1e-3, 1e-8);
  EXPECT_NEAR(last_arrival({{0, 1, 1'000'000}, {0, 2, 1'000'000, 1}}), 1.001, 1e-8);
}

TEST(RandomTraffic, NoRankOutrunsItsBandwidth) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Draw draw(seed);
    const ToyPlatform platform = toy_tree(5, {1e9, 1e-6}, {.rank_network_bandwidth = 6e7});
    std::vector<Posting> traffic = draw.traffic(5, 40);
    std::erase_if(traffic, [](const Posting& posting) { return posting.from == posting.to; });
    const std::vector<Seconds> arrivals = simulated_arrivals(platform, traffic);
    for (std::size_t i = 0; i < traffic.size(); ++i) {
      double sent = 0;
      double received = 0;
      for (std::size_t j = 0; j < traffic.size(); ++j) {
        const double bytes = arrivals[j] <= arrivals[i] ? static_cast<double>(traffic[j].payload) : 0;
        sent += traffic[j].from == traffic[i].from ? bytes : 0;
        received += traffic[j].to == traffic[i].to ? bytes : 0;
      }
      ASSERT_LE(std::max(sent, received), 6e7 * arrivals[i]) << seed;
    }
  }
}

TEST(Simulation, AShapedAdapterLetsABurstThroughOnlyAfterAPause) {
  const ToyPlatform platform = toy_tree(2, {1e6, 0}, {.burst_bytes = 1000, .burst_refill = 1e6});
  const std::vector<Posting> traffic = {{0, 1, 3000}, {0, 1, 3000, 1}, {0, 1, 800, 2}, {0, 1, 800, 2.0001}};
  const std::vector<Seconds> expected = {3e-3, 1.002, 2, 2.0006};
  EXPECT_THAT(simulated_arrivals(platform, traffic), ::testing::Pointwise(::testing::DoubleNear(1e-8), expected));
}

TEST(Simulation, InHalfDuplexOnlyThePartnersOfARendezvousTakeTurns) {
  const ToyPlatform platform =
      toy_tree(3, {1e9, 0}, {.calls = {.buffered_below = 2'000'000}, .rendezvous_half_duplex = true});
  const auto expect = [&](const std::vector<Posting>& traffic, const std::vector<Seconds>& arrivals) {
    EXPECT_THAT(simulated_arrivals(platform, traffic), ::testing::Pointwise(::testing::DoubleNear(1e-8), arrivals));
  };
  expect({{0, 1, 2'000'000}, {1, 0, 2'000'000}}, {2e-3, 4e-3});
  expect({{0, 1, 1'000'000}, {1, 0, 1'000'000}}, {1e-3, 1e-3});
  expect({{0, 1, 2'000'000}, {1, 2, 2'000'000}, {2, 0, 2'000'000}}, {2e-3, 2e-3, 2e-3});
}

TEST(Simulation, OnlyARendezvousKeepsTheSender) {
  const ToyPlatform platform = toy_tree(2, {1e9, 1e-6}, {.calls = {.buffered_below = 1000}, .handshake_latencies = 2});
  const Placement placement = {0, 1};
  Stopwatch watch{{platform, placement}};
  Simulation& simulation = watch.simulation;
  simulation.receive(simulation.send(0, 1, 999, SendMode::standard, watch.callback(0)), watch.callback(1));
  simulation.receive(simulation.send(0, 1, 1000, SendMode::standard, watch.callback(2)), watch.callback(3));
  watch.run();
  EXPECT_THAT(watch.notes, ::testing::ElementsAre(noted(1, 2.999e-6), noted(2, 7e-6), noted(3, 7e-6)));
  EXPECT_EQ(simulation.messages_sent(), 2);
}

}  // namespace
}  // namespace tutti::testing
