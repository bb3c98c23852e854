#include "collective/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "collective/idle_executor.hpp"

namespace tutti::inline collective {
namespace {

template <typename Named>
std::size_t position_named(const std::vector<Named>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Named::name);
  if (found == items.end()) throw std::logic_error(fmt::format("the catalogue entry does not declare '{}'", name));
  return to_size(found - items.begin());
}

// The shape's count as every member of a phase can tell it from its own operands.
Count phase_count(Collective collective, Rank size, const Operands& operands) {
  using enum Collective;
  if (collective == barrier || has_private_counts(collective)) return 0;
  if (collective == alltoall) return operands.input.count / size;
  const bool by_output =
      collective == bcast || collective == scatter || collective == reduce_scatter_block || collective == allgatherv;
  return by_output ? operands.output.count : operands.input.count;
}

bool all_equal(Blocks blocks, Rank size) {
  const auto [shortest, longest] = blocks.extremes(size);
  return shortest == longest;
}

Steps run_with_result_apart(Call call, Steps (*body)(Call)) {
  const Slice result = std::exchange(call.output, call.scratch(call.output.count));
  co_await body(call);
  call.copy(call.output, result);
}

// Parts an input and an output that overlap, by moving whichever costs less.
Steps run_apart(Call call, const Algorithm& algorithm) {
  using enum Collective;
  const Collective collective = algorithm.collective;
  if (collective == reduce_scatter || collective == reduce_scatter_block) {
    return run_with_result_apart(call, algorithm.body);
  }
  if (scatters_from_root(collective)) {
    call.output = call.scratch(call.output.count);  // the root's block is where it belongs already
  } else {
    const Slice input = std::exchange(call.input, call.scratch(call.input.count));
    call.copy(input, call.input);
  }
  return algorithm.body(call);
}

}  // namespace

Plan::Plan(const Selector& selector, const Shape& shape, const Spec& wanted, const Plan* outer)
    : selector_(&selector), outer_(outer), shape_(shape), decision_(selector.decide(shape, wanted)) {
  if (!is_native()) fall_back_until_fit();
}

void Plan::fall_back_until_fit() {
  const Spec always_fits(algorithms_of(shape_.collective).front());
  for (;;) {
    const Algorithm& algorithm = *decision_.spec.algorithm;
    const auto unmet =
        std::ranges::find_if(algorithm.needs, [&](const Requirement& need) { return !need.holds(shape_); });
    if (unmet == algorithm.needs.end()) break;
    decision_.fall_back(algorithm.fallback.empty() ? always_fits : parse_spec(shape_.collective, algorithm.fallback),
                        fmt::format("needs {}", unmet->text));
  }
  for (const Plan* outer = outer_; outer != nullptr; outer = outer->outer_) {
    if (outer->decision_.spec == decision_.spec && outer->shape_.size() == shape_.size()) {
      decision_.fall_back(always_fits, "cannot be a phase of itself");
    }
  }
}

Steps Plan::start(Executor& executor, const Arguments& arguments) const {
  return run(executor, {.layout = shape_.layout, .rank = arguments.rank}, operands_of(shape_, arguments));
}

Steps Plan::run(Executor& executor, const Group& group, const Operands& operands) const {
  const Collective collective = shape_.collective;
  if (shape_.count == 0 && collective != Collective::barrier && !has_private_counts(collective)) return {};
  Call call(executor, *this, group, operands);
  if (call.size == 1) {
    if (collective != Collective::exscan) call.copy(call.input, call.output);
    return {};
  }
  const Algorithm& algorithm = *decision_.spec.algorithm;
  const bool can_overlap = algorithm.works_in_place || collective == Collective::bcast;
  return can_overlap || !call.input.overlaps(call.output) ? algorithm.body(call) : run_apart(call, algorithm);
}

const Plan& Plan::phase_plan(std::size_t phase, const Shape& shape) const {
  const auto same = [&](const PhasePlan& known) { return known.phase == phase && known.plan->shape_ == shape; };
  const std::size_t index = to_size(std::ranges::find_if(phases_, same) - phases_.begin());
  if (index == phases_.size()) {
    phases_.push_back({phase, std::unique_ptr<Plan>(new Plan(*selector_, shape, decision_.spec.phases[phase], this))});
  }
  if (survey_ && shape.size() > 1 && std::ranges::count(*survey_, index) == 0) survey_->push_back(index);
  return *phases_[index].plan;
}

std::vector<const Plan::PhasePlan*> Plan::phases() const {
  if (decision_.spec.phases.empty()) return {};
  // Blocks as even as the total allows stand in for counts that the shape does not hold.
  std::vector<Count> starts;
  for (Rank rank = 0; rank <= shape_.size(); ++rank) {
    starts.push_back(shape_.count / shape_.size() * rank + std::min<Count>(rank, shape_.count % shape_.size()));
  }
  const Blocks blocks = Blocks::starting_at(starts.data());
  std::vector<std::size_t> reached;
  IdleExecutor executor;
  survey_ = &reached;
  start(executor, {.in_place = shape_.in_place, .send_blocks = blocks, .receive_blocks = blocks}).begin();
  survey_ = nullptr;

  std::vector<const PhasePlan*> first_of_each;
  for (const std::size_t index : reached) {
    const auto same_phase = [&](const PhasePlan* seen) { return seen->phase == phases_[index].phase; };
    if (std::ranges::none_of(first_of_each, same_phase)) first_of_each.push_back(&phases_[index]);
  }
  return first_of_each;
}

Spec Plan::full_spec() const {
  Spec spec = decision_.spec;
  for (const PhasePlan* inner : phases()) spec.phases[inner->phase] = inner->plan->full_spec();
  return spec;
}

const Shape& Call::shape() const { return plan_->shape_; }

std::int64_t Call::parameter(std::string_view name) const {
  const Spec& spec = plan_->decision_.spec;
  return spec.parameters[position_named(spec.algorithm->parameters, name)];
}

Steps Call::phase(std::string_view name, const Group& group, const Operands& operands) const {
  using enum Collective;
  const std::vector<Phase>& phases = plan_->decision_.spec.algorithm->phases;
  const std::size_t phase = position_named(phases, name);
  const Collective collective = phases[phase].collective;
  const Rank members = group.layout.size();

  Shape inner = shape();
  inner.collective = collective;
  inner.layout = group.layout;
  inner.scope = group.scope;
  inner.count = phase_count(collective, members, operands);
  const bool own_counts = has_private_counts(collective) || counts_all_blocks(collective);
  // A rank with an empty block cannot see an overlap, so only regular collectives can agree on one.
  inner.in_place = !has_root(collective) && !own_counts && operands.input.overlaps(operands.output);
  inner.builtin_operation |= !reduces(collective);
  inner.commutative |= !reduces(collective);
  inner.equal_blocks = collective == allgatherv       ? all_equal(operands.output_blocks, members)
                       : collective == reduce_scatter ? all_equal(operands.input_blocks, members)
                                                      : true;

  Operands complete = operands;
  if (collective == bcast) complete.input = complete.output;
  if (!own_counts) complete.input_blocks = complete.output_blocks = Blocks::equal(inner.count);
  const Plan& plan = plan_->phase_plan(phase, inner);
  return plan_->survey_ ? Steps() : plan.run(*executor_, group, complete);
}

}  // namespace tutti::inline collective
