#pragma once

#include "select/rule_selector.hpp"
#include "tune/mend/region.hpp"
#include "tune/timer.hpp"

namespace tutti::tune {

// Times calls under some rules and under the selectors that they are held against. For one thread at a time.
class Referee {
 public:
  Referee(const ClusterRequest& cluster, const RuleSelector& own, std::span<const RuleSelector> rivals)
      : cluster_(cluster), own_(own), rivals_(rivals) {}

  // Of the rules' own choice if `spec` is auto. Both give `never` for a time above the limit.
  Seconds time(Collective collective, const Probe& probe, const Spec& spec, Seconds limit);
  Seconds best_rival(Collective collective, const Probe& probe, Seconds limit);

  std::vector<Spec> rivals_choices(Collective collective, const Probe& probe);

 private:
  Timer& timer_of(const Job& job);
  Shape shape_of(Collective collective, const Probe& probe);

  const ClusterRequest& cluster_;
  const RuleSelector& own_;
  std::span<const RuleSelector> rivals_;
  Timers timers_;
};

}  // namespace tutti::tune
