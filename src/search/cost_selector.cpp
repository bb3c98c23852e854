#include "search/cost_selector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "collective/plugins.hpp"
#include "search/size_class.hpp"
#include "support/quantity.hpp"

namespace tutti::search {
namespace {

constexpr Breadth of_a_call{.reach = 1.4, .reach_of_drafts = 1.25, .refined = 3};
constexpr Breadth of_a_phase{.reach = 1.25, .refined = 2};
constexpr Breadth of_a_shortlist{.reach = 4, .reach_of_drafts = 4, .refined = 3};
constexpr std::size_t contenders_for_a_call = 6;
constexpr std::size_t contenders_for_a_phase = 3;
// Estimates as close as this may be in the wrong order.
constexpr double worth_simulating = 1.04;
constexpr std::size_t most_checked = 3;
// Quick estimates of so large a call are rough, and closer ones cost little beside the call itself.
constexpr std::int64_t messages_worth_checking_all = 500'000;
std::int64_t simulation_budget(Rank ranks) { return 8000 + 4 * std::int64_t{ranks}; }
// A larger job gets the choice of one with fewer nodes.
constexpr Rank most_searched_ranks = 1 << 15;

// Where no rank knows the size, one algorithm must serve them all.
constexpr std::array<Bytes, 4> unknown_sizes = {16, KiB, 32 * KiB, MiB};

// Unequal blocks count as equal ones of about the same total.
Bytes block_bytes(const Shape& shape) {
  const Count blocks = counts_all_blocks(shape.collective) ? shape.size() : 1;
  return (shape.count + blocks - 1) / blocks * shape.element_bytes;
}

// Beyond these sizes only bandwidth counts.
Bytes searched_size(const Shape& shape) {
  const Bytes bytes = std::min(block_bytes(shape), counts_a_vector(shape.collective) ? GiB : 64 * MiB);
  return bytes > 0 ? fine_size(bytes) : 0;
}

// The first node as full as the fullest, and the others even.
std::vector<Node> evened_out(Rank ranks, Node nodes, Rank most_per_node, bool is_blocked) {
  const Rank elsewhere = ranks - most_per_node;
  const auto ranks_on = [&](Node node) {
    return node == 0 ? most_per_node : elsewhere / (nodes - 1) + (node <= elsewhere % (nodes - 1) ? 1 : 0);
  };
  std::vector<Node> node_of;
  for (Rank position = 0; position < most_per_node; ++position) {
    for (Node node = 0; node < nodes && position < ranks_on(node); ++node) node_of.push_back(node);
  }
  if (is_blocked) std::ranges::sort(node_of);
  return node_of;
}

// A power of two stays one, and no other number becomes one.
Node searched_nodes(Layout layout) {
  Node nodes = layout.nodes();
  while (nodes >= 64 && std::int64_t{nodes} * layout.most_per_node() > most_searched_ranks) {
    nodes = std::has_single_bit(to_size(nodes)) ? nodes / 2 : nodes / 2 | 1;
  }
  return nodes;
}

bool has_phase_of_all_ranks(const Plan& plan) {
  return std::ranges::any_of(
      plan.phases(), [&](const Plan::PhasePlan* inner) { return inner->plan->shape().size() == plan.shape().size(); });
}

}  // namespace

// The shape that a key stands for.
class CostSelector::Stage {
 public:
  explicit Stage(const Key& key) {
    const Count elements = (key.bytes + key.element_bytes - 1) / key.element_bytes;
    const Count blocks = has_private_counts(key.collective) ? 0 : counts_all_blocks(key.collective) ? key.ranks : 1;
    const auto [commutative, builtin_operation, in_place, equal_blocks] = key.flags;
    const Layout layout =
        key.node_of.empty() ? Layout::in_blocks(key.ranks, key.per_node) : nodes_.emplace(key.node_of).layout();
    shape = {key.collective,    layout,   elements * blocks, key.element_bytes, commutative,
             builtin_operation, in_place, equal_blocks,      key.scope};
    bytes = elements * key.element_bytes;
  }

  Shape shape;
  Bytes bytes = 0;

 private:
  std::optional<NodeTable> nodes_;
};

CostSelector::CostSelector(const Platform& platform, const Placement& placement, std::unique_ptr<Selector> rules,
                           Policy policy)
    : estimator_(platform, placement), rules_(std::move(rules)), policy_(std::move(policy)) {}

CostSelector::Key CostSelector::key_of(const Shape& shape, Bytes bytes, Effort effort) {
  const Layout layout = shape.layout;
  const std::array flags = {shape.commutative, shape.builtin_operation, shape.in_place, shape.equal_blocks};
  Key key{shape.collective,       shape.scope, bytes, shape.element_bytes, flags, layout.size(),
          layout.most_per_node(), {},          effort};
  const bool is_regular = layout == Layout::in_blocks(layout.size(), layout.most_per_node());
  if (effort == Effort::exhaustive) {
    for (Rank rank = 0; !is_regular && rank < layout.size(); ++rank) key.node_of.push_back(layout.node_of(rank));
    return key;
  }
  const Node nodes = searched_nodes(layout);
  const std::int64_t empty_places = std::int64_t{layout.nodes()} * key.per_node - layout.size();
  const std::int64_t kept_empty =
      is_regular ? empty_places : (empty_places * nodes + layout.nodes() - 1) / layout.nodes();
  key.ranks = static_cast<Rank>(
      std::max<std::int64_t>(std::int64_t{nodes} * key.per_node - kept_empty, key.per_node + nodes - 1));
  if (!is_regular) key.node_of = evened_out(key.ranks, nodes, key.per_node, layout.blocked());
  return key;
}

// Of two that are about as quick, the one with far fewer messages is far quicker to simulate.
double CostSelector::Finalist::score() const {
  constexpr double free_messages = 1 << 16;
  const double doublings = std::log2(std::max(1.0, static_cast<double>(quick.messages) / free_messages));
  return seconds() * (1 + std::min(0.07, 0.007 * doublings));
}

// A search asks for others, of its phases, so it holds no lock. Two threads may find the same answer.
template <typename Value>
const Value& CostSelector::remembered(std::map<Key, Value>& known, const Key& key, const auto& find) const {
  std::unique_lock lock(mutex_);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  lock.unlock();
  Value value = find();
  lock.lock();
  return known.try_emplace(key, std::move(value)).first->second;
}

Effort CostSelector::effort_for(const Shape& shape) const { return effort_for(shape, rules_->decide(shape, {})); }

Effort CostSelector::effort_for(const Shape& shape, const Decision& by_rules) const {
  const bool is_sized = shape.collective != Collective::barrier && !has_private_counts(shape.collective);
  if (shape.size() == 1 || (is_sized && shape.count == 0) || !estimator_.can_place(shape.layout)) return Effort::none;
  return policy_ ? policy_(shape, by_rules) : Effort::budgeted;
}

Decision CostSelector::decide(const Shape& shape, const Spec& wanted) const {
  Decision by_rules = rules_->decide(shape, wanted);
  const Effort effort = wanted.is_auto() ? effort_for(shape, by_rules) : Effort::none;
  if (effort == Effort::none) return by_rules;
  const Bytes bytes = block_bytes(shape);
  const Key key = key_of(shape, effort == Effort::budgeted ? searched_size(shape) : bytes, effort);
  const Pick& pick = remembered(picks_, key, [&] {
    if (has_private_counts(key.collective)) return pick_for_all_sizes(key);
    return effort == Effort::budgeted ? pick_within_budget(key) : pick_by_simulation(key);
  });
  if (pick.spec.is_auto()) return by_rules;
  return {.spec = pick.spec,
          .lookup_bytes = bytes,
          .listed = effort == Effort::budgeted ? "-" : "automatic",
          .source = pick.reason};
}

Field CostSelector::field_among(std::span<const Algorithm> algorithms, const Shape& shape) const {
  const auto planned = [&shape](const Selector& selector, const Spec& spec) {
    auto plan = std::make_unique<Plan>(selector, shape, spec);
    return plan->decision().fallbacks.empty() ? std::move(plan) : nullptr;
  };
  // A phase of all ranks takes a search as long as this one. A phase itself has none, so that searches come to an end.
  const auto draft = [this, planned](std::size_t /*entry*/, const Spec& spec) {
    std::unique_ptr<Plan> plan = spec.phases.empty() ? nullptr : planned(*rules_, spec);
    return plan && has_phase_of_all_ranks(*plan) ? std::move(plan) : nullptr;
  };
  Field field{.plan = [this, planned](std::size_t /*entry*/, const Spec& spec) { return planned(*this, spec); }};
  const Algorithm* likely = rules_->decide(shape, {}).spec.algorithm;
  for (const Algorithm& algorithm : algorithms) {
    if (shape.scope != Scope::call && draft(0, Spec(algorithm))) continue;
    field.algorithms.emplace(&algorithm == likely ? field.algorithms.begin() : field.algorithms.end(), algorithm);
  }
  if (shape.scope != Scope::call) return field;
  field.draft = draft;
  field.other_phases = std::bind_front(&CostSelector::with_shared_adapters, this);
  return field;
}

// A phase among nodes is chosen as if it had their adapters to itself. If each rank of a node runs one, the choice for
// their joint size may be better.
std::vector<Spec> CostSelector::with_shared_adapters(const Plan& plan) const {
  std::vector<Spec> specs;
  const Spec& spec = plan.decision().spec;
  for (const Plan::PhasePlan* inner : plan.phases()) {
    Shape joint = inner->plan->shape();
    const bool is_partial = joint.bytes() < plan.shape().bytes();
    if (joint.scope != Scope::leaders || !is_partial || !spec.phases[inner->phase].is_auto()) continue;
    joint.count *= plan.shape().layout.most_per_node();
    const Spec other = decide(joint, {}).spec;
    if (other != inner->plan->decision().spec) specs.emplace_back(spec).phases[inner->phase] = other;
  }
  return specs;
}

const std::vector<CostSelector::Finalist>& CostSelector::finalists_for(Key key) const {
  if (key.bytes > 0) key.bytes = coarse_size(key.bytes);
  return remembered(finalists_, key, [&] {
    const Stage stage(key);
    const bool is_call = key.scope == Scope::call;
    const Field field = field_among(built_in_algorithms_of(key.collective), stage.shape);
    std::vector<Finalist> finalists;
    for (Contender& contender :
         first_of(explore(estimator_, field, stage.shape, stage.bytes, is_call ? of_a_call : of_a_phase),
                  is_call ? contenders_for_a_call : contenders_for_a_phase, 2)) {
      finalists.push_back({std::move(contender.spec), contender.cost});
    }
    std::ranges::stable_sort(finalists, {}, &Finalist::score);
    if (is_call && finalists.size() > 1) check_leaders(finalists, stage);
    return finalists;
  });
}

// Takes a closer look at the first, and at those that then come close: a simulation while the budget lasts.
void CostSelector::check_leaders(std::vector<Finalist>& finalists, const Stage& stage) const {
  if (finalists[0].quick.is_whole && finalists[1].score() > worth_simulating * finalists[0].score()) return;
  std::int64_t budget = simulation_budget(stage.shape.size());
  double best = never;
  const bool checks_all = finalists[0].quick.messages > messages_worth_checking_all;
  const std::size_t checked = checks_all ? finalists.size() : std::min(finalists.size(), most_checked);
  for (Finalist& finalist : std::span(finalists).first(checked)) {
    if (!checks_all && finalist.score() > worth_simulating * best) break;
    const Plan plan(*this, stage.shape, finalist.spec);
    Seconds seconds = never;
    if (finalist.quick.messages <= budget) {
      const Prediction prediction = estimator_.simulate(plan, stage.bytes, {.most_messages = 2 * budget});
      budget -= prediction.messages;
      finalist.was_simulated = (seconds = prediction.seconds) != never;
    }
    if (seconds == never && !finalist.quick.is_whole)
      seconds = estimator_.estimate(plan, stage.bytes, never, Care::careful).seconds;
    if (seconds != never && finalist.quick.seconds > 0) finalist.correction = seconds / finalist.quick.seconds;
    best = std::min(best, finalist.score());
  }
}

CostSelector::Pick CostSelector::pick_within_budget(const Key& key) const {
  std::vector<Finalist> finalists = finalists_for(key);
  if (finalists.empty()) return {};
  if (finalists.size() > 1 && key.bytes > 0 && key.bytes != coarse_size(key.bytes)) {
    const Stage stage(key);
    double best = never;
    for (Finalist& finalist : finalists) {
      const Plan plan(*this, stage.shape, finalist.spec);
      finalist.quick = estimator_.estimate(plan, stage.bytes, best / finalist.correction);
      best = std::min(best, finalist.score());
    }
  }
  const Finalist& best = *std::ranges::min_element(finalists, {}, &Finalist::score);
  return {best.spec, best.was_simulated ? "the quickest by estimate and simulation" : "the quickest by estimate"};
}

CostSelector::Pick CostSelector::pick_for_all_sizes(const Key& key) const {
  const Stage stage(key);
  const Field field = field_among(built_in_algorithms_of(key.collective), stage.shape);
  std::vector<double> log_times(field.algorithms.size());
  for (const Bytes size : unknown_sizes) {
    const Bytes bytes = std::max(size - size % key.element_bytes, key.element_bytes);
    Seconds best = never;
    for (std::size_t entry = 0; entry < log_times.size(); ++entry) {
      const std::unique_ptr<Plan> plan =
          log_times[entry] == never ? nullptr : field.plan(entry, field.algorithms[entry]);
      const Seconds seconds = plan ? estimator_.estimate(*plan, bytes, of_a_shortlist.reach * best).seconds : never;
      best = std::min(best, seconds);
      log_times[entry] += std::log(std::max(seconds, std::numeric_limits<Seconds>::min()));
    }
  }
  const auto least = std::ranges::min_element(log_times);
  if (*least == never) return {};
  return {field.algorithms[to_size(least - log_times.begin())],
          fmt::format("the quickest by estimate, over blocks of {} to {}", readable_bytes(unknown_sizes.front()),
                      readable_bytes(unknown_sizes.back()))};
}

CostSelector::Pick CostSelector::pick_by_simulation(const Key& key) const {
  const Stage stage(key);
  std::vector<Spec> specs = {
      pick_within_budget(key_of(stage.shape, searched_size(stage.shape), Effort::budgeted)).spec};
  if (specs[0].is_auto()) return {};
  specs.push_back(Plan(*rules_, stage.shape).decision().spec);
  for (const Algorithm& algorithm : algorithms_of(key.collective)) {
    if (Spec(algorithm) != specs[0]) specs.emplace_back(algorithm);
  }
  Contender best{.cost = {never}};
  for (const Spec& spec : specs) {
    const Plan plan(*this, stage.shape, spec);
    if (!plan.decision().fallbacks.empty()) continue;
    const Prediction cost = estimator_.simulate(plan, stage.bytes, {.limit = best.cost.seconds});
    if (cost.seconds < best.cost.seconds) best = {.spec = spec, .cost = {cost.seconds}};
  }
  return {best.spec, "the fastest in simulation"};
}

std::vector<Spec> CostSelector::shortlist(const Shape& shape, Bytes bytes, std::size_t count) const {
  if (shape.size() == 1 || !estimator_.can_place(shape.layout)) return {};
  const Stage stage(key_of(shape, bytes, Effort::budgeted));
  std::vector<Spec> specs;
  for (const Contender& contender :
       first_of(explore(estimator_, field_for(stage.shape), stage.shape, stage.bytes, of_a_shortlist), count, 1)) {
    specs.push_back(Plan(*this, stage.shape, contender.spec).full_spec());
  }
  return specs;
}

}  // namespace tutti::search
