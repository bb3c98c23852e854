#include "tune/timer.hpp"

#include <fmt/core.h>

#include "select/load.hpp"
#include "tune/library.hpp"

namespace tutti::tune {
namespace {

// An estimate is seldom further above the simulated time.
constexpr double error_of_an_estimate = 1.1;

}  // namespace

Cluster load_job(ClusterRequest cluster, const Job& job) {
  cluster.ranks = job.ranks;
  cluster.ranks_per_node = job.ranks_per_node;
  return load_cluster(std::move(cluster));
}

Timer::Timer(Cluster cluster, std::int64_t most_messages, std::shared_ptr<Memo> memo)
    : platform_(std::move(cluster.platform)),
      nodes_(cluster.placement),
      selector_(*platform_, cluster.placement, load_selector({}).selector),
      most_messages_(most_messages),
      memo_(std::move(memo)) {}

Shape Timer::shape(const TuningCase& tuning_case, Bytes bytes) const {
  Shape shape = regular_shape(tuning_case.collective, layout(), bytes);
  shape.commutative = shape.builtin_operation = tuning_case.commutative;
  return shape;
}

std::unique_ptr<Plan> Timer::plan(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const {
  if (candidate.library != default_selector) return plan_of(candidate, shape(tuning_case, bytes));
  return std::make_unique<Plan>(selector_, shape(tuning_case, bytes), candidate.choice.spec);
}

// Equal for plans that send the same messages. A library may choose other phases on some of the nodes.
std::string Timer::describe(const Plan& plan, const Candidate& candidate, Bytes bytes) const {
  const Shape& shape = plan.shape();
  const Spec& spec = plan.decision().spec;
  const Collective kind = spec.phases.empty() ? regular_form(shape.collective) : shape.collective;
  return fmt::format("{} {} {} {} {} {} {:?}", name_of(kind), spec.text(), job().ranks, job().ranks_per_node, bytes,
                     shape.commutative, spec.phases.empty() ? "" : candidate.library);
}

search::Estimate Timer::estimate(const Plan& plan, const std::string& description, Bytes bytes) const {
  const std::string& answer = memo_->recall("estimate " + description, [&] {
    const search::Estimate cost = selector_.estimator().estimate(plan, bytes, never, search::Care::careful);
    return fmt::format("{} {}", cost.seconds, cost.messages);
  });
  std::size_t length = 0;
  const Seconds seconds = std::stod(answer, &length);
  return {seconds, std::stoll(answer.substr(length))};
}

Seconds Timer::time(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes, Seconds limit) const {
  const std::unique_ptr<Plan> planned = plan(tuning_case, candidate, bytes);
  if (!planned) return never;
  const std::string description = describe(*planned, candidate, bytes);
  auto [seconds, messages, is_whole] = estimate(*planned, description, bytes);
  if (messages <= most_messages_ && seconds <= error_of_an_estimate * limit) {
    seconds = std::stod(memo_->recall("simulate " + description, [&] {
      return fmt::format("{}", selector_.estimator().simulate(*planned, bytes, {}).seconds);
    }));
  }
  return seconds <= limit ? seconds : never;
}

bool Timer::is_estimated(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const {
  const std::unique_ptr<Plan> planned = plan(tuning_case, candidate, bytes);
  return planned && estimate(*planned, describe(*planned, candidate, bytes), bytes).messages > most_messages_;
}

}  // namespace tutti::tune
