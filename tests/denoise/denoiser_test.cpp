#include "denoise/denoiser.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <random>

namespace tutti::testing {
namespace {

using Load = std::function<double(Rank rank, int step)>;

// One core of a virtual machine: two timers, random interruptions, a drifting clock rate and a little jitter.
class NoisyCore {
 public:
  denoise::Burst run(Seconds work) {
    denoise::Burst burst{.from = 1, .to = 2, .start = now_ += 10e-6};
    const double slowdown = 1 + 0.04 * std::sin(now_ * 40);
    burst.length = pass(work * slowdown * (1 + std::abs(jitter_(random_))));
    burst.end = now_;
    burst.probe = 0.5e-6 * slowdown;
    burst.probes = 3;
    burst.all_probes = pass(3 * burst.probe);
    return burst;
  }

 private:
  Seconds pass(Seconds work) {
    const auto ticks = [&](Seconds period, Seconds phase) {
      return std::floor((now_ + work + phase) / period) - std::floor((now_ + phase) / period);
    };
    Seconds length = work + (ticks(4e-3, 0) * 25e-6 + ticks(2e-3, 0.7e-3) * 50e-6) * (1 + 10 * jitter_(random_));
    for (int left = std::poisson_distribution(300 * work)(random_); left > 0; --left) length += size_(random_);
    now_ += length;
    return length;
  }

  Seconds now_ = 0;
  std::mt19937 random_{1};
  std::normal_distribution<> jitter_{0, 0.01};
  std::lognormal_distribution<> size_{std::log(10e-6), 0.8};
};

struct Totals {
  Seconds truth = 0;  // each of the slowest rank of every step
  Seconds measured = 0;
  Seconds charged = 0;
};

// With `cache_misses` each burst starts cold, and is longer by about that much.
Totals run_steps(Rank ranks, Seconds work, const Load& load, Seconds cache_misses = 0) {
  const auto shared = std::make_unique<denoise::SharedKnowledge>();
  std::vector<denoise::Denoiser::RankMemory> memories(to_size(ranks));
  std::vector<denoise::Denoiser> denoisers;
  denoisers.reserve(memories.size());
  for (auto& memory : memories) denoisers.emplace_back(*shared, memory, ranks);
  NoisyCore core;
  std::mt19937 random(2);
  Totals totals;
  for (int step = 0; step < 200; ++step) {
    Totals slowest;
    for (Rank rank = 0; rank < ranks; ++rank) {
      denoise::Denoiser& denoiser = denoisers[to_size(rank)];
      denoise::Burst burst = core.run(work * load(rank, step));
      burst.is_cold = cache_misses > 0;
      if (burst.is_cold)
        burst.length += denoise::Floor::cost_of_cold_start + std::exponential_distribution(1 / cache_misses)(random);
      denoiser.promise(burst.from);
      const Seconds least = denoiser.floor(burst.from).after(burst.length);
      const Seconds charged = denoiser.charge(burst);
      EXPECT_GE(charged, least);  // the engine relies on it
      slowest = {std::max(slowest.truth, work * load(rank, step)), std::max(slowest.measured, burst.length),
                 std::max(slowest.charged, charged)};
    }
    totals = {totals.truth + slowest.truth, totals.measured + slowest.measured, totals.charged + slowest.charged};
  }
  return totals;
}

TEST(Denoiser, TakesTheNoiseOutOfEvenWork) {
  const Totals totals = run_steps(256, 20e-6, [](Rank, int) { return 1; });
  EXPECT_GT(totals.measured / totals.truth, 2);
  EXPECT_NEAR(totals.charged / totals.truth, 1, 0.08);
}

TEST(Denoiser, KeepsRealDifferences) {
  const std::map<std::string, Load> loads = {
      {"heavy rank", [](Rank rank, int) { return rank == 5 ? 1.3 : 1; }},
      {"growing", [](Rank, int step) { return 1 + step / 100.0; }},
      {"moving straggler", [](Rank rank, int step) { return rank == step * 7 % 16 ? 2.5 : 1; }},
      {"every tenth step", [](Rank, int step) { return step % 10 == 0 ? 5 : 1; }},
      {"at random", [](Rank rank, int step) { return 1 + (rank * 7919 + step * step * 31) % 101 / 100.0; }}};
  for (const auto& [name, load] : loads) {
    for (const auto& [ranks, work] : {std::pair(16, 20e-6), {128, 20e-6}, {64, 200e-6}, {16, 2e-3}}) {
      const Totals totals = run_steps(ranks, work, load);
      EXPECT_NEAR(totals.charged / totals.truth, 1, 0.1) << name << ", " << ranks << " ranks, " << work << " s";
    }
  }
}

TEST(Denoiser, TakesCacheMissesOutOfShortBurstsAndKeepsRealDifferences) {
  const std::map<std::string, Load> loads = {
      {"even", [](Rank, int) { return 1; }},
      {"heavy rank", [](Rank rank, int) { return rank == 5 ? 2 : 1; }},
      {"one rank in every tenth step", [](Rank rank, int step) { return rank == 0 && step % 10 == 9 ? 30 : 1; }},
      {"moving straggler", [](Rank rank, int step) { return rank == step * 7 % 64 ? 30 : 1; }},
      {"one long delay", [](Rank rank, int step) { return rank == 9 && step == 150 ? 2000 : 1; }}};
  for (const auto& [name, load] : loads) {
    const Totals totals = run_steps(64, 2e-6, load, 1e-6);
    EXPECT_NEAR(totals.charged / totals.truth, 1, name == "even" ? 0.5 : 0.25) << name;
    EXPECT_GT(totals.measured / totals.truth, name == "even" ? 4 : 1) << name;
  }
}

TEST(Denoiser, KeepsStragglersOfTwiceTheWorkOrMoreAmongColdBursts) {
  for (const double factor : {2.0, 2.2, 3.0, 3.15, 3.3, 5.0}) {
    for (const Seconds work : {20e-6, 200e-6}) {
      const Load load = [&](Rank rank, int step) { return rank == step * 7 % 64 ? factor : 1; };
      const Totals totals = run_steps(64, work, load, 0.3e-6);
      EXPECT_NEAR(totals.charged / totals.truth, 1, 0.15) << factor << " times " << work << " s";
    }
  }
}

TEST(Denoiser, CountsOnlyTheWorkJustAfterAColdStartAsCold) {
  const auto shared = std::make_unique<denoise::SharedKnowledge>();
  const auto memory = std::make_unique<denoise::Denoiser::RankMemory>();
  denoise::Denoiser denoiser(*shared, *memory, 1);
  denoiser.charge({1, 2, 1e-3});
  EXPECT_EQ(denoiser.cold(), 0);
  denoiser.charge({2, 3, 10e-6, true});
  denoiser.charge({3, 4, 1e-3});
  EXPECT_NEAR(denoiser.cold(), 50e-6, 1e-9);
}

TEST(Denoiser, RepaysAPromiseThatProvesTooLong) {
  const auto shared = std::make_unique<denoise::SharedKnowledge>();
  const auto memory = std::make_unique<denoise::Denoiser::RankMemory>();
  denoise::Denoiser denoiser(*shared, *memory, 1);
  for (int step = 0; step < 10; ++step) denoiser.charge({1, 2, 30e-6});
  const Seconds promised = denoiser.promise(1);
  EXPECT_GT(promised, 10e-6);
  EXPECT_EQ(denoiser.charge({1, 3, 0}), promised);
  EXPECT_NEAR(denoiser.charge({3, 4, 100e-6}), 100e-6 - promised, 1e-9);
}

}  // namespace
}  // namespace tutti::testing
