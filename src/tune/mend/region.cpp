#include "tune/mend/region.hpp"

#include <algorithm>
#include <bit>

namespace tutti::tune {
namespace {

Reach bounds_of(Reach reach, const Reach& limits, bool open_ended) {
  if (open_ended && reach.least == limits.least) reach.least = 0;
  if (open_ended && reach.most == limits.most) reach.most = unbounded;
  return reach;
}

}  // namespace

Region::Region(const Probe& probe) {
  const auto [ranks, per_node] = probe.job;
  const std::array<std::int64_t, trait_count> traits = {
      probe.bytes, ranks, per_node, ranks > per_node, ranks % per_node == 0, std::has_single_bit(to_size(ranks))};
  for (std::size_t i = 0; i < trait_count; ++i) reach_[i] = {traits[i], traits[i]};
}

Region Region::between(const Probe& least, const Probe& most) {
  Region region = Region(least).joined(Region(most));
  for (const Trait flag : {Trait::several_nodes, Trait::full_nodes, Trait::power_of_two}) region.at(flag) = {0, 1};
  return region;
}

bool Region::contains(const Region& other) const {
  return std::ranges::equal(reach_, other.reach_, [](const Reach& outer, const Reach& inner) {
    return outer.least <= inner.least && inner.most <= outer.most;
  });
}

std::vector<Job> Region::jobs() const {
  const Reach& counts = (*this)[Trait::ranks];
  const Reach& densities = (*this)[Trait::ranks_per_node];
  std::vector<Job> jobs;
  for (std::int64_t per_node = densities.least; per_node <= densities.most; ++per_node) {
    for (std::int64_t ranks = std::max(counts.least, per_node); ranks <= counts.most; ++ranks) {
      const Job job{static_cast<Rank>(ranks), static_cast<Rank>(per_node)};
      if (contains(Region({job, (*this)[Trait::bytes].least}))) jobs.push_back(job);
    }
  }
  return jobs;
}

double Region::distance_to(const Region& other) const {
  double sum = 0;
  for (std::size_t i = 0; i < trait_count; ++i) sum += log_distance(reach_[i].least, other.reach_[i].least);
  return sum;
}

Region Region::joined(const Region& other) const {
  Region both = *this;
  for (std::size_t i = 0; i < trait_count; ++i) {
    both.reach_[i] = {std::min(reach_[i].least, other.reach_[i].least), std::max(reach_[i].most, other.reach_[i].most)};
  }
  return both;
}

Region Region::with_sizes_of(const Region& other) const {
  Region changed = *this;
  changed.at(Trait::bytes) = other[Trait::bytes];
  return changed;
}

std::optional<Region> Region::stretched(Side side, std::int64_t steps, const Region& whole) const {
  const auto step_from = [&](std::int64_t value) {
    return std::max<std::int64_t>(1, static_cast<std::int64_t>(std::bit_floor(to_size(value))) / steps);
  };
  Region wider = *this;
  auto& [least, most] = wider.at(side.trait);
  const Reach& limits = whole[side.trait];
  if (side.is_upper ? most == limits.most : least == limits.least) return std::nullopt;
  if (side.is_upper) {
    most = std::min(limits.most, (most / step_from(most) + 1) * step_from(most));
  } else {
    // A range starts just above a round number, as the bands of a rule do.
    const std::int64_t below = least - 2;
    least = below < 0 ? limits.least : std::max(limits.least, below / step_from(below) * step_from(below) + 1);
  }
  return wider;
}

Region Region::surroundings(const Region& whole) const {
  Region wider = *this;
  for (const auto& [trait, steps] : {std::pair(Trait::bytes, 1), {Trait::ranks, 4}, {Trait::ranks_per_node, 8}}) {
    for (const bool is_upper : {false, true}) wider = wider.stretched({trait, is_upper}, steps, whole).value_or(wider);
  }
  return wider;
}

Condition Region::of_jobs(const Region& whole, bool open_ended) const {
  const auto range = [&](Trait trait, const std::string& quantity) {
    return spanning(quantity, bounds_of((*this)[trait], whole[trait], open_ended));
  };
  const auto flag = [&](Trait trait, std::string_view if_set, std::string_view if_clear) {
    const auto [least, most] = (*this)[trait];
    return Condition::parse(least != most ? "" : least == 1 ? if_set : if_clear);
  };
  return flag(Trait::several_nodes, "nodes > 1", "nodes == 1") & range(Trait::ranks_per_node, "ppn") &
         flag(Trait::power_of_two, "power_of_two", "not power_of_two") &
         flag(Trait::full_nodes, "uniform and blocked", "not uniform") & range(Trait::ranks, "ranks");
}

Condition Region::of_sizes(const Region& whole, bool open_ended) const {
  return spanning("bytes", bounds_of((*this)[Trait::bytes], whole[Trait::bytes], open_ended));
}

}  // namespace tutti::tune
