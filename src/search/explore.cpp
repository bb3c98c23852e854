#include "search/explore.hpp"

#include <algorithm>
#include <bit>

namespace tutti::search {
namespace {

constexpr double worth_a_step = 0.99;

// Shorter segments take long to simulate, and gain little: the pipeline is full already.
Bytes shortest_segment(const Shape& shape, Bytes bytes) {
  constexpr std::int64_t most_messages = 1 << 17;
  const std::int64_t segments = counts_a_vector(shape.collective)
                                    ? std::clamp<std::int64_t>(most_messages / shape.size(), 16, 1024)
                                    : std::max<std::int64_t>(1, most_messages / 8 / shape.size() / shape.size());
  return static_cast<Bytes>(std::bit_ceil(to_size(std::max(KiB, bytes / segments))));
}

class Exploration {
 public:
  Exploration(const CostEstimator& estimator, const Field& field, const Shape& shape, Bytes bytes,
              const Breadth& breadth)
      : estimator_(estimator), field_(field), shape_(shape), bytes_(bytes), breadth_(breadth) {}

  std::vector<Contender> run() {
    const std::size_t entries = field_.algorithms.size();
    for (std::size_t entry = 0; entry < entries; ++entry) {
      const std::unique_ptr<Plan> draft = field_.draft ? field_.draft(entry, field_.algorithms[entry]) : nullptr;
      if (!draft) enter(entry, field_.algorithms[entry]);
      if (draft) drafts_.push_back(entry);
    }
    for (const std::size_t entry : drafts_) {
      const Seconds limit = breadth_.reach_of_drafts * best_;
      const std::unique_ptr<Plan> draft = field_.draft(entry, field_.algorithms[entry]);
      if (estimator_.estimate(*draft, bytes_, limit).seconds <= limit) enter(entry, field_.algorithms[entry]);
    }
    for (std::size_t entry = 0; breadth_.tries_all_settings && entry < entries; ++entry) {
      for (const Spec& spec : listed_settings(entry, field_.algorithms[entry])) enter(entry, spec);
    }
    std::vector<Contender> promising = ranking(std::max(breadth_.reach, reach_of_refinement), false);
    std::erase_if(promising, [&](const Contender& one) { return neighbours(one).empty(); });
    for (const Contender& contender : first_of(std::move(promising), breadth_.refined, 1)) refine(contender);
    return ranking(breadth_.reach, true);
  }

 private:
  // Other settings seldom gain more than this.
  static constexpr double reach_of_refinement = 1.4;

  Estimate enter(std::size_t entry, const Spec& spec) {
    const auto is_same = [&](const Contender& known) {
      return known.spec == spec && (known.entry == entry || !field_.can_set);
    };
    if (const auto known = std::ranges::find_if(entered_, is_same); known != entered_.end()) return known->cost;
    const std::unique_ptr<Plan> plan = field_.plan(entry, spec);
    const Estimate cost =
        plan ? estimator_.estimate(*plan, bytes_, std::max(breadth_.reach, reach_of_refinement) * best_)
             : Estimate{never};
    best_ = std::min(best_, cost.seconds);
    return entered_.emplace_back(entry, spec, cost).cost;
  }

  void refine(Contender here) {
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (const Spec& spec : neighbours(here)) {
        const Estimate cost = enter(here.entry, spec);
        if (cost.seconds >= worth_a_step * here.cost.seconds) continue;
        here = {here.entry, spec, cost};
        has_moved = true;
      }
    }
  }

  bool can_vary(std::size_t entry, const Parameter& parameter) const {
    return !parameter.worth_trying.empty() && (!field_.can_set || field_.can_set(entry, parameter.name));
  }

  // Nothing if it is out of range, or cuts nothing up.
  std::optional<Spec> with_value(Spec spec, std::size_t index, std::int64_t value) const {
    const Parameter& parameter = spec.algorithm->parameters[index];
    const std::int64_t now = spec.parameters[index];
    if (parameter.is_bytes) {
      const auto is_whole = [&](Bytes segment) { return segment == 0 || segment >= bytes_; };
      if (!is_whole(value)) value = std::max(value, shortest_segment(shape_, bytes_));
      if (is_whole(value) && is_whole(now)) return std::nullopt;
      if (is_whole(value)) value = 0;
    } else if (std::min(value, now) >= shape_.size()) {
      return std::nullopt;
    }
    if (value == now || value < parameter.least || value > parameter.most) return std::nullopt;
    spec.parameters[index] = value;
    return spec;
  }

  // Each differs from `spec` in one parameter.
  std::vector<Spec> listed_settings(std::size_t entry, const Spec& spec) const {
    std::vector<Spec> specs;
    for (std::size_t i = 0; i < spec.parameters.size(); ++i) {
      const Parameter& parameter = spec.algorithm->parameters[i];
      if (!can_vary(entry, parameter)) continue;
      for (const std::int64_t value : parameter.worth_trying) {
        if (std::optional<Spec> varied = with_value(spec, i, value)) specs.push_back(std::move(*varied));
      }
    }
    return specs;
  }

  std::vector<Spec> neighbours(const Contender& contender) const {
    const auto& [entry, spec, cost] = contender;
    std::vector<Spec> specs;
    for (std::size_t i = 0; i < spec.parameters.size(); ++i) {
      const Parameter& parameter = spec.algorithm->parameters[i];
      if (!can_vary(entry, parameter)) continue;
      std::int64_t now = spec.parameters[i];
      if (parameter.is_bytes && (now == 0 || now > bytes_)) now = static_cast<Bytes>(std::bit_ceil(to_size(bytes_)));
      std::vector<std::int64_t> values = {now / 2, now * 2};
      if (now == 2 || now == 4) values.push_back(3);
      if (now <= 1) values = parameter.worth_trying;
      for (const std::int64_t value : values) {
        if (std::optional<Spec> varied = with_value(spec, i, value)) specs.push_back(std::move(*varied));
      }
    }
    if (field_.other_phases && !spec.phases.empty()) {
      std::ranges::move(field_.other_phases(*field_.plan(entry, spec)), std::back_inserter(specs));
    }
    return specs;
  }

  std::vector<Contender> ranking(double reach, bool drops_twins) const {
    std::vector<Contender> ranked;
    std::ranges::copy_if(entered_, std::back_inserter(ranked), [&](const Contender& one) {
      return one.cost.seconds != never && one.cost.seconds <= reach * best_;
    });
    std::ranges::stable_sort(ranked, {}, [](const Contender& one) { return one.cost.seconds; });
    // Equal estimates are of the same messages under another name.
    if (!drops_twins) return ranked;
    const auto twins = std::ranges::unique(
        ranked, {}, [](const Contender& one) { return std::pair(one.cost.seconds, one.cost.messages); });
    ranked.erase(twins.begin(), twins.end());
    return ranked;
  }

  const CostEstimator& estimator_;
  const Field& field_;
  const Shape& shape_;
  Bytes bytes_;
  const Breadth& breadth_;
  std::vector<Contender> entered_;
  std::vector<std::size_t> drafts_;
  Seconds best_ = never;
};

}  // namespace

std::vector<Contender> explore(const CostEstimator& estimator, const Field& field, const Shape& shape, Bytes bytes,
                               const Breadth& breadth) {
  return Exploration(estimator, field, shape, bytes, breadth).run();
}

std::vector<Contender> first_of(std::vector<Contender> contenders, std::size_t count, std::ptrdiff_t per_algorithm) {
  const auto algorithm_of = [](const Contender& one) { return one.spec.algorithm; };
  std::vector<Contender> first;
  for (Contender& next : contenders) {
    if (first.size() < count && std::ranges::count(first, next.spec.algorithm, algorithm_of) < per_algorithm) {
      first.push_back(std::move(next));
    }
  }
  return first;
}

}  // namespace tutti::search
