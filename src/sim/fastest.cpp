#include "sim/fastest.hpp"

#include <algorithm>
#include <unordered_set>

#include "sim/lower_bound.hpp"
#include "sim/pool.hpp"

namespace tutti::inline sim {

FastestSelector::FastestSelector(const Platform& platform, const Placement& placement, std::unique_ptr<Selector> base,
                                 std::vector<Collective> searched)
    : platform_(platform), base_(std::move(base)), searched_(std::move(searched)) {
  std::unordered_set<HostId> seen;
  std::ranges::copy_if(placement, std::back_inserter(hosts_), [&](HostId host) { return seen.insert(host).second; });
}

Decision FastestSelector::decide(const Shape& shape, const Spec& wanted) const {
  const bool has_size =
      !has_private_counts(shape.collective) && (shape.count > 0 || shape.collective == Collective::barrier);
  if (!wanted.is_auto() || shape.scope != Scope::call || shape.size() == 1 || !has_size ||
      std::ranges::count(searched_, shape.collective) == 0) {
    return base_->decide(shape, wanted);
  }
  // A shape tells which ranks share a node, but not which nodes: the first ones of the job stand in.
  Placement placement;
  for (Rank rank = 0; rank < shape.size(); ++rank) placement.push_back(hosts_.at(to_size(shape.layout.node_of(rank))));
  const Key key{shape.collective,
                shape.count,
                shape.element_bytes,
                {shape.commutative, shape.builtin_operation, shape.in_place, shape.equal_blocks},
                placement};
  const std::scoped_lock lock(mutex_);
  auto known = fastest_.find(key);
  if (known == fastest_.end()) known = fastest_.emplace(key, search(shape, placement)).first;
  return {.spec = known->second,
          .lookup_bytes = shape.bytes(),
          .listed = "automatic",
          .source = "the fastest in simulation"};
}

Spec FastestSelector::search(const Shape& shape, const Placement& placement) const {
  // Unequal blocks are timed as equal ones of about the same total.
  const Count blocks = counts_all_blocks(shape.collective) ? shape.size() : 1;
  const Count block = (shape.count + blocks - 1) / blocks;
  Shape regular = shape;
  regular.count = block * blocks;
  const Bytes bytes = block * shape.element_bytes;

  const Plan standard(*base_, regular);
  Spec best = standard.decision().spec;
  Seconds least = never;
  const auto try_out = [&](const Plan& plan) {
    try {
      const Seconds seconds = predict(platform_, placement, plan, bytes, 0, least).seconds;
      if (seconds < least) best = plan.decision().spec;
      least = std::min(least, seconds);
    } catch (const TooManyMessages&) {
      return;  // the run itself could not simulate it either
    }
  };
  try_out(standard);
  for (const Algorithm& algorithm : algorithms_of(shape.collective)) {
    const Plan plan(*base_, regular, Spec(algorithm));
    if (!plan.decision().fallbacks.empty()) continue;
    if (lower_bound(platform_, placement, plan, bytes, {.limit = least}).seconds < least) try_out(plan);
  }
  return best;
}

}  // namespace tutti::inline sim
