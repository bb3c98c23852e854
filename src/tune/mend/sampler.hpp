#pragma once

#include <set>

#include "tune/mend/region.hpp"

namespace tutti::tune {

// Chooses the calls of one collective that are worth simulating: all of the cheap ones, and fewer the more they cost.
// Its draws depend on the call alone, and are the same for collectives of one regular form.
class Sampler {
 public:
  // `usual` are the ranks per node that matter most.
  Sampler(Collective collective, const Region& whole, std::set<Rank> usual, double effort)
      : collective_(collective), whole_(whole), usual_(std::move(usual)), effort_(effort) {}

  // All over the whole, and on both sides of the sizes at which one of the selectors changes its choice.
  std::vector<Probe> survey(std::span<const Layers* const> selectors) const;
  // The extremes of each kind of job in the region, but not those in `known`.
  std::vector<Probe> corners(const Region& region, const std::optional<Region>& known) const;
  std::vector<Probe> scattered_over(const Region& region) const;

 private:
  double weight(const Job& job) const;
  double cost(const Probe& probe) const;
  double draw(std::initializer_list<std::int64_t> key) const;
  bool can_afford(const Probe& probe, double favour = 1) const;
  std::vector<Bytes> ladder(const Job& job) const;
  std::set<Bytes> thresholds(const Job& job, std::span<const Layers* const> selectors) const;

  Collective collective_;
  Region whole_;
  std::set<Rank> usual_;
  double effort_;
};

}  // namespace tutti::tune
