#include <numeric>

#include "harness/harness.hpp"
#include "sim/collective_runner.hpp"
#include "sim/lower_bound.hpp"
#include "sim/toy_platform.hpp"

namespace tutti::testing {
namespace {

// A message of 1000 bytes takes 2 us to start arriving and 1 us to arrive.
constexpr Link quick_cable{1e9, 1e-6};

CostModel costly_model(Bytes eager_below) {
  CostModel model{.calls = {.eager_below = eager_below, .buffered_below = eager_below}};
  model.calls.send_overhead = {1, {{{0, 10e-6, 0}}}};
  model.calls.isend_overhead = {1, {{{0, 20e-6, 0}}}};
  model.calls.receive_overhead = {1, {{{0, 0, 5e-9}}}};
  model.memory.reduce_seconds_per_byte = 100e-9;
  model.memory.copy_seconds_per_byte = 300e-9;
  return model;
}

// An allreduce of 1000 bytes on one rank a host, by a body that need not reduce anything.
struct Script {
  Script(Steps (*body)(Call), Rank ranks, const CostModel& model)
      : platform(toy_tree(ranks, quick_cable, model)),
        placement(to_size(ranks)),
        algorithm{.collective = Collective::allreduce, .name = "script", .body = body},
        plan(selector, regular_shape(Collective::allreduce, Layout::in_blocks(ranks, 1), 1000), Spec(algorithm)) {
    std::iota(placement.begin(), placement.end(), 0);
  }
  Prediction predicted(const PredictOptions& options = {}) const {
    return predict(platform, placement, plan, 1000, options);
  }
  double microseconds() const { return predicted().seconds * 1e6; }

  ToyPlatform platform;
  Placement placement;
  PlainSelector selector;
  Algorithm algorithm;
  Plan plan;
};

Steps one_way(Call c) {
  if (c.rank == 0) co_await c.send(1, c.input);
  if (c.rank == 1) co_await c.recv(0, c.output);
}

Steps swap_and_reduce(Call c) {
  const Slice theirs = c.scratch(c.input.count);
  co_await c.exchange(1 - c.rank, c.input, 1 - c.rank, theirs);
  c.reduce(c.input, theirs, c.output);
}

Steps late_receiver(Call c) {
  if (c.rank == 1) c.copy(c.input, c.output);
  co_await one_way(c);
}

Steps burst_of_three(Call c) {
  Batch batch;
  for (Count i = 0; i < 3; ++i) {
    if (c.rank == 0) c.post_send(1, c.input.first(250 - 50 * i), batch);
    if (c.rank == 1) c.post_recv(0, c.output.first(250 - 50 * i), batch);
  }
  co_await c.wait(batch);
}

TEST(Runner, ABlockingSendPaysItsOwnOverhead) {
  EXPECT_NEAR(Script(one_way, 2, costly_model(KiB)).microseconds(), 10 + 3 + 5, 1e-6);
}

TEST(Runner, ARendezvousPaysOverheadsOnlyIfTheModelSaysSo) {
  CostModel model = costly_model(0);
  EXPECT_NEAR(Script(one_way, 2, model).microseconds(), 3, 1e-6);
  model.calls.overheads_on_rendezvous = true;
  model.handshake_latencies = 2;
  EXPECT_NEAR(Script(one_way, 2, model).microseconds(), 10 + 4 + 3 + 5, 1e-6);
}

TEST(Runner, AnExchangeSendsWithoutBlocking) {
  EXPECT_NEAR(Script(swap_and_reduce, 2, costly_model(KiB)).microseconds(), 20 + 3 + 5 + 300 + 100, 1e-6);
}

TEST(Runner, OnlyAnEagerMessageTravelsBeforeItsReceive) {
  CostModel model = costly_model(KiB);
  EXPECT_NEAR(Script(late_receiver, 2, model).microseconds(), 300 + 5, 1e-6);
  model.calls.eager_below = 0;
  EXPECT_NEAR(Script(late_receiver, 2, model).microseconds(), 300 + 3 + 5, 1e-6);
}

TEST(Runner, AWaitingRankPaysForEachMessageAsItComes) {
  const Script script(burst_of_three, 2, costly_model(KiB));
  EXPECT_NEAR(script.microseconds(), 3 * 20 + 2.6 + 3, 1e-6);
  EXPECT_EQ(script.predicted().messages, 3);
}

Steps copy_twice_to_scratch(Call c) {
  const Slice spare = c.scratch(c.input.count);
  c.copy(c.input, spare);
  c.copy(c.input, spare);
  co_return;
}

TEST(Runner, LargeScratchFaultsOnceInEachCall) {
  CostModel model = costly_model(KiB);
  model.memory.first_touch_seconds_per_byte = 7e-9;
  model.memory.fresh_from = 1000;
  EXPECT_NEAR(Script(copy_twice_to_scratch, 2, model).microseconds(), 600 + 7, 1e-6);
  EXPECT_NEAR(Script(swap_and_reduce, 2, model).microseconds(), 428 + 7, 1e-6);
  model.memory.fresh_from = 1001;
  EXPECT_NEAR(Script(copy_twice_to_scratch, 2, model).microseconds(), 600, 1e-6);
}

TEST(Runner, WorkBeyondTheCacheIsSlowerAndSharesTheNodesMemory) {
  CostModel model = costly_model(KiB);
  model.memory.cache_bytes = 1500;  // half of the input, the output and the scratch
  model.memory.miss_seconds_per_byte = 50e-9;
  model.memory.node_seconds_per_byte = 250e-9;
  Script script(copy_twice_to_scratch, 2, model);
  EXPECT_NEAR(script.microseconds(), 2 * (300 + 50), 1e-6);
  script.placement = {0, 0};
  EXPECT_NEAR(script.microseconds(), 500 + 250 + 350, 1e-6);  // the second rank waits for the first
}

TEST(Runner, TellsTheCpuTimeOfEachRankWithoutItsWaits) {
  const Script script(late_receiver, 2, costly_model(KiB));
  Simulation simulation(script.platform, script.placement);
  CollectiveRunner runner(simulation);
  struct {
    void finish(std::uint64_t /*unused*/) {}
  } owner;
  const std::vector<Rank> members = {0, 1};
  std::array<Seconds, 2> spent{};
  for (const Rank rank : members) {
    runner.join({.call = 0,
                 .members = members,
                 .plan = &script.plan,
                 .arguments = regular_arguments(script.plan.shape(), 1000, 1 - rank),
                 .on_done = Callback::to<&decltype(owner)::finish>(&owner, 0),
                 .cpu_seconds = &spent[to_size(1 - rank)]});
    while (simulation.advance()) {
    }
  }
  EXPECT_NEAR(spent[0], 10e-6, 1e-12);
  EXPECT_NEAR(spent[1], 305e-6, 1e-12);
}

TEST(Predict, GivesUpAtItsLimits) {
  const Script script(burst_of_three, 2, costly_model(KiB));
  EXPECT_EQ(script.predicted({.limit = 65e-6}).seconds, never);
  EXPECT_EQ(script.predicted({.most_messages = 2}).seconds, never);
  EXPECT_LT(script.predicted({.limit = 66e-6, .most_messages = 3}).seconds, never);
}

TEST(LowerBound, CountsCpuTimeAndTheMessagesThatARankMustWaitFor) {
  const auto microseconds = [](const Script& script) {
    return lower_bound(script.platform, script.placement, script.plan, 1000).seconds * 1e6;
  };
  EXPECT_NEAR(microseconds(Script(swap_and_reduce, 2, costly_model(KiB))), 10 + 5 + 300 + 100, 0.01);
  EXPECT_NEAR(microseconds(Script(late_receiver, 2, costly_model(0))), 300 + 3, 0.01);
}

void expect_fault(Steps (*body)(Call), const std::string& text) {
  for (const Bytes eager_below : {Bytes{0}, KiB}) {
    EXPECT_THAT([&] { Script(body, 2, costly_model(eager_below)).predicted(); },
                ::testing::ThrowsMessage<std::exception>(::testing::HasSubstr(text)));
  }
}

TEST(Predict, NamesStepsThatDoNotMatch) {
  expect_fault([](Call c) -> Steps { co_await c.send(1 - c.rank, c.input); }, "never received");
  expect_fault([](Call c) -> Steps { co_await c.recv(1 - c.rank, c.output); }, "never sent");
  expect_fault([](Call c) -> Steps { co_await c.exchange(1 - c.rank, c.input, 1 - c.rank, c.output.first(1)); },
               "sends 1000 bytes to rank");
}

// Each buffer holds one number.
struct Numbers final : Payloads {
  Parcel pack(Slice data) override { return Parcel{buffers[data.buffer]}; }
  void unpack(Parcel parcel, Slice into) override { buffers[into.buffer] = static_cast<std::uint32_t>(parcel); }
  void copy(Slice from, Slice to) override { buffers[to.buffer] = buffers[from.buffer]; }
  Seconds reduce(Slice left, Slice right, Slice into) override {
    buffers[into.buffer] = buffers[left.buffer] + buffers[right.buffer];
    return 0;
  }
  void finish(std::uint64_t /*unused*/) { result = buffers[Buffer::output]; }

  std::map<Buffer, std::uint32_t> buffers;
  std::uint32_t result = 0;
};

TEST(Runner, KeepsTheDataOfOverlappingCallsApart) {
  for (const Bytes eager_below : {Bytes{0}, KiB}) {
    const Script script(swap_and_reduce, 2, costly_model(eager_below));
    Simulation simulation(script.platform, script.placement);
    CollectiveRunner runner(simulation);
    const std::vector<Rank> members = {1, 0};
    std::array<Numbers, 4> numbers;
    // The ranks enter the two calls in opposite orders, each once the network is quiet.
    for (const Rank i : {0, 2, 3, 1}) {
      Numbers& mine = numbers[to_size(i)];
      mine.buffers[Buffer::input] = 1U << i;
      runner.join({to_size(i / 2), members, &script.plan, regular_arguments(script.plan.shape(), 1000, i % 2), &mine,
                   Callback::to<&Numbers::finish>(&mine, 0)});
      while (simulation.advance()) {
      }
    }
    for (std::size_t i = 0; i < 4; ++i) EXPECT_EQ(numbers[i].result, i < 2 ? 3 : 12);
    EXPECT_EQ(runner.unmatched_step(), "");
  }
}

}  // namespace
}  // namespace tutti::testing
