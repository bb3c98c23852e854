#include "sim/predict.hpp"

#include <fmt/core.h>

#include <numeric>
#include <stdexcept>

#include "collective/idle_executor.hpp"
#include "sim/collective_runner.hpp"
#include "sim/pool.hpp"

namespace tutti::inline sim {
namespace {

struct FinishLine {
  void cross(std::uint64_t /*rank*/) {
    --ranks_to_come;
    last_crossing = simulation.now();
    sum_of_crossings += last_crossing;
  }

  const Simulation& simulation;
  Rank ranks_to_come;
  Seconds last_crossing = 0;
  Seconds sum_of_crossings = 0;
};

// Counts the sends that a rank posts before it first waits.
class OpeningMoves final : public IdleExecutor {
 public:
  void post_send(Rank /*to*/, Slice /*data*/, Batch& /*batch*/) override { ++sends; }
  bool suspend_for(Batch& /*batch*/, std::coroutine_handle<> /*waiter*/) override { return true; }

  std::int64_t sends = 0;
};

// Finding out by simulation would first take gigabytes. A few ranks tell whether it is worth counting for all.
void refuse_a_flood(const Plan& plan, Bytes bytes, Rank root) {
  constexpr Rank samples = 8;
  const Rank ranks = plan.shape().size();
  if (std::int64_t{ranks} * ranks <= TooManyMessages::limit) return;
  const auto sends_of_every = [&](Rank stride) {
    OpeningMoves moves;
    for (Rank rank = 0; rank < ranks && moves.sends <= TooManyMessages::limit; rank += stride) {
      plan.start(moves, regular_arguments(plan.shape(), bytes, rank, root)).begin();
    }
    return moves.sends;
  };
  const Rank stride = ranks / samples + 1;
  if (sends_of_every(stride) * stride > TooManyMessages::limit && sends_of_every(1) > TooManyMessages::limit) {
    throw TooManyMessages();
  }
}

}  // namespace

Prediction predict(const Platform& platform, const Placement& placement, const Plan& plan, Bytes bytes,
                   const PredictOptions& options) {
  const Shape& shape = plan.shape();
  refuse_a_flood(plan, bytes, options.root);
  std::vector<Rank> members(placement.size());
  std::iota(members.begin(), members.end(), 0);
  Simulation simulation(platform, placement);
  simulation.observe(options.observer);
  CollectiveRunner runner(simulation);
  FinishLine finish{simulation, shape.size()};
  const auto within_budget = [&] { return simulation.messages_sent() <= options.most_messages; };

  for (Rank rank = 0; rank < shape.size() && within_budget(); ++rank) {
    runner.join({.call = 0,
                 .members = members,
                 .plan = &plan,
                 .arguments = regular_arguments(shape, bytes, rank, options.root),
                 .on_done = Callback::to<&FinishLine::cross>(&finish, 0)});
  }
  for (std::int64_t reported = 0; within_budget() && simulation.advance(options.limit);) {
    if (options.on_progress && simulation.messages_sent() > reported + 1'000'000) {
      options.on_progress(reported = simulation.messages_sent());
    }
  }
  if (!within_budget() || !simulation.idle()) return {never, simulation.messages_sent()};
  if (const std::string fault = runner.unmatched_step(); !fault.empty() || finish.ranks_to_come > 0) {
    throw std::logic_error(fmt::format("{} {} is faulty on {} ranks: {}", name_of(shape.collective),
                                       plan.decision().spec.text(), shape.size(), fault));
  }
  return {finish.last_crossing, simulation.messages_sent(), finish.sum_of_crossings / shape.size()};
}

}  // namespace tutti::inline sim
