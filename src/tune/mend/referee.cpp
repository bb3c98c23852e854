#include "tune/mend/referee.hpp"

namespace tutti::tune {

Timer& Referee::timer_of(const Job& job) {
  std::unique_ptr<Timer>& timer = timers_[job];
  if (!timer) timer = std::make_unique<Timer>(load_job(cluster_, job));
  return *timer;
}

Shape Referee::shape_of(Collective collective, const Probe& probe) {
  return timer_of(probe.job).shape({collective, probe.job}, probe.bytes);
}

Seconds Referee::time(Collective collective, const Probe& probe, const Spec& spec, Seconds limit) {
  return timer_of(probe.job).time(Plan(own_, shape_of(collective, probe), spec), "", probe.bytes, limit);
}

Seconds Referee::best_rival(Collective collective, const Probe& probe, Seconds limit) {
  const Shape shape = shape_of(collective, probe);
  Seconds best = never;
  for (std::size_t i = 0; i < rivals_.size(); ++i) {
    const Plan plan(rivals_[i], shape);
    best = std::min(best, timer_of(probe.job).time(plan, std::to_string(i), probe.bytes, std::min(best, limit)));
  }
  return best;
}

std::vector<Spec> Referee::rivals_choices(Collective collective, const Probe& probe) {
  std::vector<Spec> specs;
  for (const RuleSelector& rival : rivals_) specs.push_back(Plan(rival, shape_of(collective, probe)).full_spec());
  return specs;
}

}  // namespace tutti::tune
