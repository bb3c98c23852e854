#include "search/cost_estimator.hpp"

#include <bit>
#include <cmath>

#include "search/sketch.hpp"
#include "search/survey.hpp"
#include "sim/lower_bound.hpp"
#include "sim/pool.hpp"

namespace tutti::search {
namespace {

// In messages. A call with more is judged by one of its nodes, by a shorter pipeline or by a smaller job.
struct Allowance {
  std::int64_t whole_call;
  std::int64_t mirror;
  std::int64_t smaller_job;
  std::int64_t pipeline_per_rank;
};
constexpr Allowance quick_allowance{9000, 4000, 4000, 3};
constexpr Allowance careful_allowance{60'000, 16'000, 24'000, 8};
constexpr std::int64_t always_played = 1200;
constexpr std::int64_t most_played = 150'000;
// A longer walk through the steps seldom spares the simulation.
constexpr std::int64_t messages_of_a_bound = 40'000;

constexpr Node fewest_nodes = 8;

// The same algorithm and phases, for another size or fewer nodes.
class Miniature {
 public:
  Miniature(const Plan& original, const Spec& full_spec, Node nodes, Bytes size) {
    Shape shape = original.shape();
    const Layout all = shape.layout;
    if (nodes < all.nodes() && all == Layout::in_blocks(all.size(), all.most_per_node())) {
      shape.layout = Layout::in_blocks(nodes * all.most_per_node(), all.most_per_node());
    } else if (nodes < all.nodes()) {
      std::vector<Node> kept;
      for (Rank rank = 0; rank < all.size(); ++rank) {
        if (all.node_of(rank) < nodes) kept.push_back(all.node_of(rank));
      }
      shape.layout = table_.emplace(kept).layout();
    }
    const Count elements = std::max<Count>(1, size / shape.element_bytes);
    bytes = elements * shape.element_bytes;
    if (shape.count > 0) shape.count = elements * (counts_all_blocks(shape.collective) ? shape.size() : 1);
    plan.emplace(selector_, shape, full_spec);
  }

 private:
  PlainSelector selector_;
  std::optional<NodeTable> table_;

 public:
  std::optional<Plan> plan;
  Bytes bytes = 0;
};

}  // namespace

class CostEstimator::Workspace {
 public:
  Workspace(const Platform& platform, const std::vector<HostId>& hosts) : routes_(platform, hosts) {}

  Estimate estimate(const Plan& plan, Bytes bytes, Seconds limit, Care care) try {
    care_ = care;
    if (const std::optional<Estimate> of_a_pipeline = from_shorter_pipelines(plan, bytes, limit)) return *of_a_pipeline;
    const Survey survey = survey_call(routes_, plan, bytes, limit);
    if (survey.least > limit || survey.at_once > TooManyMessages::limit) return {never, survey.messages};
    const Sketched sketched = at_its_size({plan, bytes, survey, {.limit = limit}});
    return {sketched.seconds, sketched.is_whole ? sketched.messages : survey.messages, sketched.is_whole};
  } catch (const InputError&) {
    return {never};  // the platform lacks a route
  }

 private:
  struct Call {
    const Plan& plan;
    Bytes bytes;
    Survey survey;
    SketchOptions options;

    Layout layout() const { return plan.shape().layout; }
  };

  const Allowance& allowance() const { return care_ == Care::quick ? quick_allowance : careful_allowance; }

  Call call_of(const Miniature& miniature, const SketchOptions& options) {
    return {*miniature.plan, miniature.bytes, survey_call(routes_, *miniature.plan, miniature.bytes, never), options};
  }

  // Once a pipeline is full, each further segment takes the same time.
  std::optional<Estimate> from_shorter_pipelines(const Plan& plan, Bytes bytes, Seconds limit) {
    const std::int64_t segments = most_segments(plan);
    if (segments < 8) return std::nullopt;
    const Spec spec = plan.full_spec();
    const Node nodes = plan.shape().layout.nodes();
    const std::int64_t most = std::max(2 * always_played, allowance().pipeline_per_rank * plan.shape().size());
    const auto survey_at = [&](Bytes size) { return call_of({plan, spec, nodes, size}, {}).survey; };

    // The shorter of the two sizes must itself be cut up.
    auto shorter =
        static_cast<Bytes>(std::bit_floor(to_size(std::max(2 * bytes / segments, 2 * plan.shape().element_bytes))));
    Survey survey = survey_at(shorter);
    for (std::int64_t of_half = survey_at(shorter / 2).messages;
         4 * shorter <= bytes &&
         (2 * (survey.messages - of_half) < plan.shape().size() || 4 * survey.messages <= most);) {
      of_half = std::exchange(survey, survey_at(shorter *= 2)).messages;
    }
    if (4 * shorter > bytes) return std::nullopt;

    Estimate estimate{.messages = survey.messages * (bytes / shorter)};
    std::array<Seconds, 2> times{};
    for (const Bytes size : {shorter, 2 * shorter}) {
      const double share = static_cast<double>(size) / static_cast<double>(bytes);
      const Miniature miniature(plan, spec, nodes, size);
      const Call call = call_of(miniature, {.share_of_data = share, .limit = limit});
      estimate.seconds = std::max({estimate.seconds, call.survey.least, call.survey.busiest / share});
      const Sketched sketched = estimate.seconds > limit ? Sketched{never} : at_its_size(call);
      estimate.seconds = std::max({estimate.seconds, sketched.seconds, sketched.busiest / share});
      if (estimate.seconds > limit || estimate.seconds == never) return Estimate{never, estimate.messages};
      times = {times[1], sketched.seconds};
    }
    const double steps = static_cast<double>(bytes - 2 * shorter) / static_cast<double>(shorter);
    estimate.seconds = std::max(estimate.seconds, times[1] + (times[1] - times[0]) * steps);
    return estimate;
  }

  // That the plan or one of its phases might cut its data into.
  static std::int64_t most_segments(const Plan& plan) {
    const Spec& spec = plan.decision().spec;
    std::int64_t most = 1;
    for (std::size_t i = 0; i < spec.parameters.size(); ++i) {
      if (spec.algorithm->parameters[i].is_bytes && spec.parameters[i] > 0)
        most = plan.shape().bytes() / spec.parameters[i];
    }
    for (const Plan::PhasePlan* inner : plan.phases()) most = std::max(most, most_segments(*inner->plan));
    return most;
  }

  Sketched at_its_size(const Call& call) {
    const Survey& survey = call.survey;
    const Node nodes = call.layout().nodes();
    const bool has_few_nodes = nodes < 2 * fewest_nodes;
    const bool fits = survey.messages <= allowance().whole_call;
    const bool can_mirror = nodes >= (call.layout().uniform() ? 2 : fits ? fewest_nodes : 3);
    const bool is_symmetric = survey.nodes_are_alike && survey.peers_are_alike;
    const bool deserves_all = care_ == Care::careful && fits && !is_symmetric;
    if (survey.messages <= always_played || !can_mirror || deserves_all) return play(call, {});
    if (survey.is_ring_like && !has_few_nodes && survey.node_messages > 2 * allowance().mirror) {
      return in_proportion_to_fewer_nodes(call);
    }

    // A mirror holds where its node finds a counterpart for nearly every message, as in no tree.
    const bool has_mirror = survey.node_messages <= allowance().whole_call || survey.is_ring_like || has_few_nodes;
    const bool is_butterfly = survey.exchanges && most_segments(call.plan) <= 1;
    const bool may_hold = survey.nodes_are_alike || is_butterfly || (!fits && (survey.is_ring_like || has_few_nodes));
    const Sketched mirrored = has_mirror && may_hold ? mirror(call, nodes) : Sketched{.unmirrored = 1};
    constexpr double few = 0.05;
    constexpr double some = 0.3;
    if (survey.nodes_are_alike && mirrored.unmirrored < few) return mirrored;
    const bool is_near = is_butterfly && mirrored.unmirrored < some;
    if (is_near && (care_ == Care::quick || (survey.is_ring_like && !fits))) return mirrored;
    if (fits || (has_few_nodes && survey.messages < most_played / 4)) return play(call, {});
    if (survey.is_ring_like || has_few_nodes) return mirrored;
    // One node does not show the depth of a tree, and a smaller job does not show the contention of a large one.
    const Sketched grown = growing_from_fewer_nodes(call);
    return is_near && mirrored.seconds > grown.seconds ? mirrored : grown;
  }

  Sketched play(const Call& call, std::optional<Mirror> mirror) {
    SketchOptions options = call.options;
    options.mirror = mirror;
    const auto all = static_cast<double>(mirror ? call.survey.node_messages : call.survey.messages);
    // A survey can miss a phase, and then there is nothing to extrapolate from.
    options.most_messages = all < static_cast<double>(most_played) ? 4 * most_played : most_played;
    Sketched sketched = sketch_call(routes_, links_, call.plan, call.bytes, options);
    if (!sketched.is_cut_short) return sketched;
    // The survey has missed most of it, and a time that is far too low would rule out all rivals.
    if (care_ == Care::quick && all < static_cast<double>(most_played)) return {never};
    const double factor = std::max(1.0, all / static_cast<double>(sketched.messages));
    sketched.seconds = std::max(call.survey.least, sketched.seconds * factor);
    return sketched;
  }

  Sketched mirror(const Call& call, Node true_nodes) {
    Sketched first = play(call, Mirror{0, true_nodes});
    first.seconds *= 1 + call.survey.lag;
    if (call.survey.nodes_are_alike || first.seconds == never) return first;
    const Sketched last = play(call, Mirror{call.layout().nodes() - (call.layout().uniform() ? 1 : 2), true_nodes});
    return last.seconds > first.seconds ? last : first;
  }

  // With a step for each node or rank, and blocks of one size, the time is in proportion to the nodes.
  Sketched in_proportion_to_fewer_nodes(const Call& call) {
    const Node nodes = call.layout().nodes();
    const auto affordable = to_size(nodes * allowance().mirror / call.survey.node_messages);
    const Node fewer = std::max(fewest_nodes, static_cast<Node>(std::bit_floor(affordable)));
    const double share = static_cast<double>(fewer) * call.layout().most_per_node() / call.layout().size();
    const bool is_vector = counts_a_vector(call.plan.shape().collective);
    const Bytes size = is_vector ? std::llround(static_cast<double>(call.bytes) * share) : call.bytes;
    const SketchOptions options{.share_of_data = call.options.share_of_data * share,
                                .limit = call.options.limit * share};
    Sketched sketched = mirror(call_of({call.plan, call.plan.full_spec(), fewer, size}, options), nodes);
    sketched.seconds /= share;
    sketched.busiest /= share;
    return sketched;
  }

  // From two smaller jobs: a time that has nearly doubled grows with the nodes, and any other with their logarithm.
  Sketched growing_from_fewer_nodes(const Call& call) {
    const Node nodes = call.layout().nodes();
    Node fewer = nodes / 2;
    while (fewer >= 2 * fewest_nodes && call.survey.messages / (nodes / fewer) > allowance().smaller_job) fewer /= 2;
    const Node fewest = fewer / 4;
    const Spec spec = call.plan.full_spec();
    const Sketched small = play(call_of({call.plan, spec, fewest, call.bytes}, call.options), {});
    Sketched large =
        small.seconds == never ? small : play(call_of({call.plan, spec, fewer, call.bytes}, call.options), {});
    if (large.seconds == never) return large;
    large.is_whole = false;
    const double steps = large.seconds > 1.8 * small.seconds ? static_cast<double>(nodes - fewer) / (fewer - fewest)
                                                             : std::log(static_cast<double>(nodes) / fewer) /
                                                                   std::log(static_cast<double>(fewer) / fewest);
    large.seconds = std::max(call.survey.least, large.seconds + steps * std::max(0.0, large.seconds - small.seconds));
    return large;
  }

  RouteTable routes_;
  SharedLinks links_{routes_};
  Care care_ = Care::quick;
};

CostEstimator::CostEstimator(const Platform& platform, const Placement& placement) : platform_(platform) {
  std::vector<bool> is_listed(to_size(platform.host_count()));
  const auto list = [&](HostId host) {
    if (!is_listed[to_size(host)]) hosts_.push_back(host);
    is_listed[to_size(host)] = true;
  };
  std::ranges::for_each(placement, list);
  for (HostId host = 0; host < platform.host_count(); ++host) list(host);
}

CostEstimator::~CostEstimator() = default;

Placement CostEstimator::placement_of(Layout layout) const {
  Placement placement(to_size(layout.size()));
  for (Rank rank = 0; rank < layout.size(); ++rank) placement[to_size(rank)] = hosts_[to_size(layout.node_of(rank))];
  return placement;
}

// Choosing a plan's phases may need an estimate in the middle of another, so each takes a workspace of its own.
Estimate CostEstimator::estimate(const Plan& plan, Bytes bytes, Seconds limit, Care care) const {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.push_back(std::make_unique<Workspace>(platform_, hosts_));
  std::unique_ptr<Workspace> workspace = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();
  const Estimate estimate = workspace->estimate(plan, bytes, limit, care);
  lock.lock();
  idle_.push_back(std::move(workspace));
  return estimate;
}

Prediction CostEstimator::simulate(const Plan& plan, Bytes bytes, const PredictOptions& options) const try {
  const Placement placement = placement_of(plan.shape().layout);
  const PredictOptions walk{.limit = options.limit, .most_messages = messages_of_a_bound};
  const bool is_unbounded = options.most_messages > messages_of_a_bound && options.limit != never;
  if (is_unbounded && lower_bound(platform_, placement, plan, bytes, walk).seconds > options.limit) return {never};
  return predict(platform_, placement, plan, bytes, options);
} catch (const TooManyMessages&) {
  return {never};
}

}  // namespace tutti::search
