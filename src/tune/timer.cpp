#include "tune/timer.hpp"

#include <fmt/core.h>

#include "sim/lower_bound.hpp"
#include "sim/pool.hpp"
#include "tune/library.hpp"

namespace tutti::tune {
namespace {

// A longer walk through the steps seldom spares the simulation.
constexpr std::int64_t messages_of_a_bound = 40'000;

}  // namespace

Cluster load_job(ClusterRequest cluster, const Job& job) {
  cluster.ranks = job.ranks;
  cluster.ranks_per_node = job.ranks_per_node;
  return load_cluster(std::move(cluster));
}

Timer::Timer(Cluster cluster)
    : platform_(std::move(cluster.platform)), placement_(std::move(cluster.placement)), nodes_(placement_) {}

Shape Timer::shape(const TuningCase& tuning_case, Bytes bytes) const {
  Shape shape = regular_shape(tuning_case.collective, layout(), bytes);
  shape.commutative = shape.builtin_operation = tuning_case.commutative;
  return shape;
}

Placement Timer::placement_of(Layout part) const {
  if (part.size() == layout().size()) return placement_;
  Placement hosts;
  for (Rank rank = 0; rank < part.size(); ++rank) {
    hosts.push_back(placement_[to_size(layout().leader(part.node_of(rank) % layout().nodes()))]);
  }
  return hosts;
}

Prediction Timer::quick_bound(const Plan& plan, Bytes bytes, std::int64_t most_messages) const {
  return lower_bound(*platform_, placement_of(plan.shape().layout), plan, bytes, {.most_messages = most_messages});
}

Seconds Timer::simulate(const Plan& plan, Bytes bytes, Seconds limit) const {
  const Placement placement = placement_of(plan.shape().layout);
  const PredictOptions walk{.limit = limit, .most_messages = messages_of_a_bound};
  if (limit != never && lower_bound(*platform_, placement, plan, bytes, walk).seconds > limit) return never;
  try {
    return predict(*platform_, placement, plan, bytes, {.limit = limit}).seconds;
  } catch (const TooManyMessages&) {
    return never;
  }
}

Seconds Timer::time(const Plan& plan, std::string_view selector, Bytes bytes, Seconds limit) {
  const Shape& shape = plan.shape();
  const Spec& spec = plan.decision().spec;
  const Collective kind = spec.phases.empty() ? regular_form(shape.collective) : shape.collective;
  const std::string key =
      fmt::format("{} {} {} {} {} {} {}", name_of(kind), spec.text(), shape.size(), shape.layout.most_per_node(), bytes,
                  shape.commutative, spec.phases.empty() ? "" : selector);
  std::unique_lock lock(mutex_);
  Knowledge& known = known_[key];
  if (known.seconds == never && known.exceeds < limit) {
    lock.unlock();
    const Seconds seconds = simulate(plan, bytes, limit);
    lock.lock();
    known.seconds = std::min(known.seconds, seconds);
    known.exceeds = std::max(known.exceeds, limit);
  }
  return known.seconds <= limit ? known.seconds : never;
}

Seconds Timer::time(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes, Seconds limit) {
  const std::unique_ptr<Plan> plan = plan_of(candidate, shape(tuning_case, bytes));
  return plan ? time(*plan, candidate.library, bytes, limit) : never;
}

}  // namespace tutti::tune
