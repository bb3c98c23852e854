#include "tune/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "tune/library.hpp"

namespace tutti::tune {
namespace {

// A candidate this close to the best may yet win with other parameters, or at the next size.
constexpr double within_reach = 1.2;
constexpr double worth_a_step = 0.99;
constexpr std::size_t refined_algorithms = 3;
constexpr int deepest_composition = 2;
constexpr std::int64_t messages_of_a_quick_bound = 500;

std::set<std::int64_t> values_to_try(const Parameter& parameter, std::int64_t default_value, const Shape& shape,
                                     Bytes shortest) {
  std::set<std::int64_t> values = {default_value};
  values.insert(parameter.worth_trying.begin(), parameter.worth_trying.end());
  if (!parameter.is_bytes) return values;
  const auto is_whole = [&](Bytes segment) { return segment == 0 || segment >= shape.bytes(); };
  std::set<Bytes> segments;
  for (Bytes segment : values) {
    if (!is_whole(segment)) segment = std::max(segment, shortest);
    segments.insert(!is_whole(segment) ? segment : is_whole(default_value) ? default_value : 0);
  }
  return segments;
}

// A phase is searched once for all sizes up to the next power of two.
Bytes phase_bytes(const Shape& phase, Bytes outer_bytes) {
  static const Product size = Product::parse("bytes");
  if (phase.collective == Collective::barrier) return 0;
  const Bytes bytes = has_private_counts(phase.collective) ? outer_bytes : size.of(phase);
  return static_cast<Bytes>(std::bit_ceil(to_size(bytes)));
}

}  // namespace

Seconds Race::enter(const Candidate& candidate) {
  const auto known = std::ranges::find(entrants_, candidate, &Timed::candidate);
  if (known != entrants_.end()) return known->seconds;
  return entrants_.emplace_back(candidate, judge_(candidate, limit())).seconds;
}

Seconds Race::limit() const {
  return entrants_.empty()
             ? limit_
             : std::min(limit_, within_reach * std::ranges::min_element(entrants_, {}, &Timed::seconds)->seconds);
}

std::vector<Timed> Race::leaders(std::size_t count, std::ptrdiff_t per_algorithm) const {
  std::vector<Timed> field = entrants_;
  std::ranges::stable_sort(field, {},
                           [](const Timed& one) { return std::pair(one.seconds, one.candidate.label.size()); });
  const auto algorithm_of = [](const Timed& one) { return one.candidate.choice.spec.algorithm; };
  std::vector<Timed> leaders;
  for (Timed& next : field) {
    if (next.seconds == never || next.seconds > limit() || leaders.size() == count) break;
    if (std::ranges::count(leaders, algorithm_of(next), algorithm_of) < per_algorithm)
      leaders.push_back(std::move(next));
  }
  return leaders;
}

// Shorter segments take long to simulate, and gain little: the pipeline is full already. A ring fills its own.
Bytes Search::shortest_segment(Choice choice, const Shape& shape, int depth) const {
  const std::int64_t most_messages = depth == 0 ? 1 << 17 : 1 << 15;
  constexpr std::int64_t messages_of_a_tree = 8;  // for each rank, at most
  set_parameter(choice.spec, "segment", 0);
  const std::unique_ptr<Plan> whole = plan_of({.choice = choice}, shape);
  const std::int64_t tree_sized = messages_of_a_tree * shape.size();
  const bool is_tree =
      !whole || timer_.quick_bound(*whole, phase_bytes(shape, shape.element_bytes), tree_sized).messages <= tree_sized;
  const std::int64_t most_segments = is_tree ? std::max<std::int64_t>(most_messages / shape.size(), 16)
                                             : most_messages / 8 / shape.size() / shape.size();
  const Bytes shortest = shape.bytes() / std::clamp<std::int64_t>(most_segments, 1, 1024);
  return static_cast<Bytes>(std::bit_ceil(to_size(std::max(KiB, shortest))));
}

std::vector<Choice> Search::variants(const Choice& algorithm, const Shape& shape, int depth) const {
  std::vector<Choice> choices = {algorithm};
  for (std::size_t i = 0; i < algorithm.spec.parameters.size(); ++i) {
    const Parameter& parameter = algorithm.spec.algorithm->parameters[i];
    if (!target_.can_set(algorithm, parameter.name)) continue;
    const Bytes shortest = parameter.is_bytes ? shortest_segment(algorithm, shape, depth) : 0;
    std::vector<Choice> varied;
    for (const std::int64_t value : values_to_try(parameter, algorithm.spec.parameters[i], shape, shortest)) {
      for (const Choice& choice : choices) set_parameter(varied.emplace_back(choice).spec, parameter.name, value);
    }
    choices = std::move(varied);
  }
  return choices;
}

// The lowest bound goes first, so that the limit is soon tight.
void Search::enter_by_lower_bound(Race& race, const std::vector<Choice>& choices, const Shape& shape,
                                  Bytes bytes) const {
  std::vector<Timed> bounded;
  std::set<std::pair<std::string, std::int64_t>> patterns;
  for (const Choice& choice : choices) {
    Candidate candidate = candidate_of(target_.library(), choice);
    const std::unique_ptr<Plan> plan = plan_of(candidate, shape);
    if (!plan || plan->decision().spec != choice.spec) continue;
    const Prediction bound = timer_.quick_bound(*plan, bytes, messages_of_a_quick_bound);
    // A segment size that adds no message changes nothing.
    Spec unsegmented = choice.spec;
    set_parameter(unsegmented, "segment", 0);
    if (patterns.emplace(unsegmented.text(), bound.messages).second) bounded.emplace_back(candidate, bound.seconds);
  }
  std::ranges::stable_sort(bounded, {}, &Timed::seconds);
  for (const Timed& next : bounded) race.enter(next.candidate);
}

std::vector<Timed> Search::best_for_phase(const Shape& phase, Bytes bytes, int depth, Seconds limit) {
  const bool is_part = phase.size() < timer_.layout().size();
  const Layout layout = is_part ? Layout::in_blocks(phase.size(), phase.layout.most_per_node()) : timer_.layout();
  Shape shape = regular_shape(phase.collective, layout, bytes);
  shape.commutative = shape.builtin_operation = phase.commutative;
  const std::string key = fmt::format("{} {} {} {} {} {}", name_of(shape.collective), shape.size(),
                                      layout.most_per_node(), bytes, shape.commutative, depth);
  if (const std::lock_guard lock(mutex_); best_for_parts_.contains(key)) return best_for_parts_.at(key);

  const auto judge = [&](const Candidate& candidate, Seconds at_most) {
    const std::unique_ptr<Plan> plan = plan_of(candidate, shape);
    return plan ? timer_.time(*plan, candidate.library, bytes, at_most) : never;
  };
  // Parts are cheap and much asked for, so their answer is made to hold for any limit.
  Race race(judge, is_part ? never : limit);
  run(race, shape, bytes, depth);
  const std::lock_guard lock(mutex_);
  return is_part ? best_for_parts_[key] = race.leaders(2, 1) : race.leaders(2, 1);
}

// Phases follow one another, so each is searched alone, within the time that those before it leave.
bool Search::fill_phases(Spec& spec, const Shape& shape, Bytes bytes, int depth, Seconds limit) {
  const std::unique_ptr<Plan> plan = plan_of({.choice = {spec}}, shape);
  if (!plan) return false;
  const std::vector<const Plan::PhasePlan*> phases = plan->phases();
  const auto is_whole_call = [&](const Plan::PhasePlan* inner) {
    return inner->plan->shape().collective == shape.collective && inner->plan->shape().size() == shape.size();
  };
  if (std::ranges::any_of(phases, is_whole_call)) return false;
  for (const Plan::PhasePlan* inner : phases) {
    const Shape& phase = inner->plan->shape();
    const std::vector<Timed> best = best_for_phase(phase, phase_bytes(phase, bytes), depth + 1, 2 * limit);
    if (best.empty()) return false;
    spec.phases[inner->phase] = best.front().candidate.choice.spec;
    limit -= best.front().seconds / 2;  // its size was rounded up, by less than a factor of two
  }
  return true;
}

// Alone, a phase has the adapter to itself. Among others it may need the runner-up, or the winner at their joint size.
std::vector<Choice> Search::other_phases(const Choice& choice, const Shape& shape, Bytes bytes) {
  std::vector<Choice> choices;
  const std::unique_ptr<Plan> plan = plan_of({.choice = choice}, shape);
  if (!plan) return choices;
  for (const Plan::PhasePlan* inner : plan->phases()) {
    const Shape& phase = inner->plan->shape();
    if (phase.size() == shape.size()) continue;
    const Bytes own_bytes = phase_bytes(phase, bytes);
    const auto sharers = static_cast<Bytes>(std::bit_floor(to_size(shape.size() / phase.size())));
    for (const Bytes size : std::set{own_bytes, phase.layout.nodes() > 1 ? own_bytes * sharers : own_bytes}) {
      for (const Timed& other : best_for_phase(phase, size, 1, never)) {
        choices.emplace_back(choice).spec.phases[inner->phase] = other.candidate.choice.spec;
      }
    }
  }
  return choices;
}

std::vector<Choice> Search::other_parameters(const Choice& choice, const Shape& shape, int depth) const {
  std::vector<Choice> choices;
  for (std::size_t i = 0; i < choice.spec.parameters.size(); ++i) {
    const Parameter& parameter = choice.spec.algorithm->parameters[i];
    if (parameter.worth_trying.empty() || !target_.can_set(choice, parameter.name)) continue;
    std::int64_t now = choice.spec.parameters[i];
    if (parameter.is_bytes && (now == 0 || now > shape.bytes())) {
      now = static_cast<Bytes>(std::bit_ceil(to_size(shape.bytes())));
    }
    const Bytes shortest = parameter.is_bytes ? shortest_segment(choice, shape, depth) : 0;
    for (const std::int64_t next : {now / 2, now * 2, std::int64_t{now == 2 || now == 4 ? 3 : 0}}) {
      const bool is_sensible =
          parameter.is_bytes ? next >= shortest && next < shape.bytes() : next > 0 && now < shape.size();
      if (is_sensible) set_parameter(choices.emplace_back(choice).spec, parameter.name, next);
    }
  }
  return choices;
}

void Search::run(Race& race, const Shape& shape, Bytes bytes, int depth) {
  const bool sets_phases = target_.library().empty();
  std::vector<Choice> simple;
  std::vector<Choice> composed;
  for (const Choice& algorithm : target_.algorithms(shape.collective)) {
    const bool is_composed = sets_phases && !algorithm.spec.phases.empty();
    if (is_composed && depth == deepest_composition) continue;
    std::ranges::move(variants(algorithm, shape, depth), std::back_inserter(is_composed ? composed : simple));
  }
  enter_by_lower_bound(race, simple, shape, bytes);
  for (Choice& choice : composed) {
    if (fill_phases(choice.spec, shape, bytes, depth, race.limit())) race.enter(candidate_of("", choice));
  }

  for (Timed here : race.leaders(depth == 0 ? refined_algorithms : 1, 1)) {
    for (bool moved = !here.candidate.is_default() && here.candidate.library == target_.library(); moved;) {
      moved = false;
      std::vector<Choice> steps = other_parameters(here.candidate.choice, shape, depth);
      if (sets_phases && depth == 0) {
        std::ranges::move(other_phases(here.candidate.choice, shape, bytes), std::back_inserter(steps));
      }
      for (const Choice& step : steps) {
        const Candidate candidate = candidate_of(target_.library(), step);
        const Seconds seconds = race.enter(candidate);
        if (seconds >= here.seconds * worth_a_step) continue;
        here = {candidate, seconds};
        moved = true;
      }
    }
  }
}

}  // namespace tutti::tune
