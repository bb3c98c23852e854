#include "sim/predict.hpp"

#include <fmt/core.h>

#include <numeric>
#include <stdexcept>

#include "sim/collective_runner.hpp"

namespace tutti {
namespace {

struct FinishLine {
  void cross(std::uint64_t /*rank*/) {
    --ranks_to_come;
    last_crossing = simulation.now();
  }

  const Simulation& simulation;
  Rank ranks_to_come;
  Seconds last_crossing = 0;
};

}  // namespace

Prediction predict(const Platform& platform, const Placement& placement, const Plan& plan, Bytes bytes,
                   const PredictOptions& options) {
  const Shape& shape = plan.shape();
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
  return {finish.last_crossing, simulation.messages_sent()};
}

}  // namespace tutti
