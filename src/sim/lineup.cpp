#include "sim/lineup.hpp"

#include <algorithm>

#include "support/parallel.hpp"
#include "support/progress.hpp"

namespace tutti::inline sim {
namespace {

std::vector<TimedCall> plan_calls(const Selector& selector, const Shape& shape, Bytes bytes, const Lineup& lineup) {
  const auto planned = [&](const Spec& wanted) {
    TimedCall call{.bytes = bytes, .plan = std::make_unique<Plan>(selector, shape, wanted)};
    call.algorithm = call.plan->full_spec().text();
    return call;
  };
  std::vector<TimedCall> calls;
  std::ranges::transform(lineup.algorithms, std::back_inserter(calls), planned);
  const auto add_if_new = [&](TimedCall call) {
    if (std::ranges::count(calls, call.algorithm, &TimedCall::algorithm) == 0) calls.push_back(std::move(call));
  };

  TimedCall choice = planned({});
  const std::string selected = choice.algorithm;
  if (calls.empty() || lineup.whole_catalogue) add_if_new(std::move(choice));
  for (const Algorithm& entry :
       lineup.whole_catalogue ? algorithms_of(shape.collective) : std::span<const Algorithm>()) {
    TimedCall call = planned(Spec(entry));
    const Decision& decision = call.plan->decision();
    if (decision.spec.algorithm == &entry || decision.fallbacks.empty()) {
      add_if_new(std::move(call));
    } else {
      calls.push_back({.bytes = bytes,
                       .algorithm = std::string(entry.name),
                       .prediction = {never},
                       .left_out = decision.fallbacks.front().reason});
    }
  }
  for (TimedCall& call : calls) call.is_selected = call.left_out.empty() && call.algorithm == selected;
  return calls;
}

}  // namespace

std::vector<TimedCall> time_calls(const Platform& platform, const Placement& placement, Layout layout,
                                  const Selector& selector, const Lineup& lineup) {
  // A selector may search for its choice.
  std::vector<std::vector<TimedCall>> by_size(lineup.sizes.size());
  parallel_for(by_size.size(), [&](std::size_t index) {
    const Bytes bytes = lineup.sizes[index];
    by_size[index] = plan_calls(selector, regular_shape(lineup.collective, layout, bytes), bytes, lineup);
  });
  std::vector<TimedCall> calls;
  std::vector<std::ptrdiff_t> ends_of_sizes;
  for (std::vector<TimedCall>& of_one_size : by_size) {
    std::ranges::move(of_one_size, std::back_inserter(calls));
    ends_of_sizes.push_back(std::ssize(calls));
  }

  Progress progress("simulating", calls.size());
  const auto simulate = [&](std::size_t index) {
    TimedCall& call = calls[index];
    if (lineup.count_traffic) call.traffic = std::make_unique<Traffic>();
    double done = 0;
    const auto show = [&](double part) { progress.advance_by(part - std::exchange(done, part), call.algorithm); };
    try {
      const PredictOptions options{.root = lineup.root, .observer = call.traffic.get(), .on_progress = show};
      if (call.plan) call.prediction = predict(platform, placement, *call.plan, call.bytes, options);
    } catch (const TooManyMessages& error) {
      if (!lineup.whole_catalogue) throw;
      call.prediction = {never};
      call.left_out = error.what();
    }
    progress.advance_by(1 - done);
  };
  parallel_for(calls.size(), simulate);

  auto first = calls.begin();
  for (const std::ptrdiff_t end : ends_of_sizes) {
    std::ranges::stable_sort(first, calls.begin() + end, {},
                             [](const TimedCall& call) { return call.prediction.seconds; });
    first = calls.begin() + end;
  }
  return calls;
}

}  // namespace tutti::inline sim
