#include "sim/predict.hpp"

#include <fmt/core.h>

#include <numeric>
#include <stdexcept>

#include "collective/idle_executor.hpp"
#include "sim/collective_runner.hpp"
#include "sim/loop_sampler.hpp"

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

// Counts all the messages of some ranks.
class MessageCounter final : public IdleExecutor {
 public:
  void post_send(Rank /*to*/, Slice /*data*/, Batch& /*batch*/) override { ++ends; }
  void post_receive(Rank /*from*/, Slice /*into*/, Batch& /*batch*/) override { ++ends; }

  std::int64_t ends = 0;
};

// Runs one call, whole or with its loops shortened.
class Trial {
 public:
  Trial(const Platform& platform, const Placement& placement, const Plan& plan, Bytes bytes,
        const PredictOptions& options)
      : platform_(platform), placement_(placement), plan_(plan), bytes_(bytes), options_(options) {}

  // Gives up at a limit, or once the sampler is spoilt.
  Prediction run(LoopSampler* sampler) {
    const Shape& shape = plan_.shape();
    std::vector<Rank> members(placement_.size());
    std::iota(members.begin(), members.end(), 0);
    Simulation simulation(platform_, placement_);
    simulation.observe(options_.observer);
    FinishLine finish{simulation, shape.size()};
    const Participation common{.call = 0,
                               .members = members,
                               .plan = &plan_,
                               .arguments = regular_arguments(shape, bytes_, 0, options_.root),
                               .on_done = Callback::to<&FinishLine::cross>(&finish, 0),
                               .sampler = sampler,
                               .saves_memory = shape.size() >= options_.saves_memory_from};
    CollectiveRunner runner(simulation);
    const auto may_go_on = [&, budget = options_.most_messages - simulated_] {
      return simulation.messages_sent() <= budget && (sampler == nullptr || !sampler->is_spoilt());
    };

    for (Rank rank = 0; rank < shape.size() && may_go_on(); ++rank) runner.join(common, rank);
    for (std::int64_t reported = 0; may_go_on() && simulation.advance(options_.limit);) {
      if (options_.on_progress && runner.messages_arrived() > reported + messages_between_reports) {
        report_progress(reported = runner.messages_arrived());
      }
    }
    const bool has_ended = may_go_on() && simulation.idle();
    const std::int64_t messages = simulation.messages_sent();
    simulated_ += messages;
    if (!has_ended) return {never, messages, 0, simulated_};
    if (const std::string fault = runner.unmatched_step(); !fault.empty() || finish.ranks_to_come > 0) {
      throw std::logic_error(fmt::format("{} {} is faulty on {} ranks: {}", name_of(shape.collective),
                                         plan_.decision().spec.text(), shape.size(), fault));
    }
    return {finish.last_crossing, messages, finish.sum_of_crossings / shape.size(), simulated_};
  }

 private:
  static constexpr std::int64_t messages_between_reports = 20'000;

  void report_progress(std::int64_t arrived) {
    if (expected_messages_ == 0) expected_messages_ = guess_messages();
    options_.on_progress(std::min(1.0, static_cast<double>(arrived) / expected_messages_));
  }

  // From a few ranks, whose stride is unlike that of any tree.
  double guess_messages() const {
    constexpr std::int64_t samples = 16;
    constexpr std::int64_t stride = 2'654'435'761;
    const Rank ranks = plan_.shape().size();
    MessageCounter counter;
    for (std::int64_t i = 1; i <= samples; ++i) {
      const auto rank = static_cast<Rank>(i * stride % ranks);
      plan_.start(counter, regular_arguments(plan_.shape(), bytes_, rank, options_.root)).begin();
    }
    return std::max(1.0, static_cast<double>(counter.ends) / 2 / samples * ranks);
  }

  const Platform& platform_;
  const Placement& placement_;
  const Plan& plan_;
  Bytes bytes_;
  const PredictOptions& options_;
  std::int64_t simulated_ = 0;
  double expected_messages_ = 0;
};

// A ring's pattern repeats with each node, and takes several such periods to settle.
Count first_sample(const Layout& layout) { return std::max<Count>(128, 16 * Count{layout.most_per_node()}); }

}  // namespace

Prediction predict(const Platform& platform, const Placement& placement, const Plan& plan, Bytes bytes,
                   const PredictOptions& options) {
  // A loop with fewer rounds than this over all ranks is quick enough as it is.
  constexpr Count least_rounds_to_sample = 1 << 17;
  refuse_a_flood(plan, bytes, options.root);
  const Rank ranks = plan.shape().size();
  const double tolerance = platform.model.tolerance;
  Trial trial(platform, placement, plan, bytes, options);
  if (tolerance == 0 || options.observer || ranks >= options.saves_memory_from) return trial.run(nullptr);

  // Samples double until one is steady, as long as together they are a small part of the loop.
  const Count first = first_sample(plan.shape().layout);
  for (Count sample = first, spent = sample;; sample *= 2, spent += sample) {
    LoopSampler sampler(ranks, sample, std::max(3 * spent - first, least_rounds_to_sample / ranks));
    Prediction prediction;
    try {
      prediction = trial.run(&sampler);
    } catch (const std::exception&) {
      // Steps that match only when whole, as where some ranks keep a loop to themselves. A true fault comes again.
      if (!sampler.has_shortened()) throw;
      return trial.run(nullptr);
    }
    if (sampler.is_spoilt()) return trial.run(nullptr);
    if (prediction.seconds == never || !sampler.has_shortened()) return prediction;
    const std::optional<LoopSampler::Remainder> rest = sampler.remainder(tolerance);
    if (!rest) continue;
    prediction.seconds += rest->seconds;
    prediction.mean_seconds += rest->seconds;
    prediction.messages += rest->messages;
    if (prediction.seconds > options.limit) prediction.seconds = never;
    return prediction;
  }
}

}  // namespace tutti::inline sim
