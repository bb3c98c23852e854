#include "diagnosis/what_if.hpp"

#include <algorithm>
#include <cmath>

#include "sim/pool.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/progress.hpp"
#include "world/failure.hpp"

namespace tutti::diagnosis {
namespace {

// In the units of Excerpt::cost. Any run is allowed some ten milliseconds.
std::int64_t allowance_for(std::int64_t cost) { return std::max<std::int64_t>(50'000, cost / 20); }

// `never` if the program cannot run that way: it may rely on a collective that lets ranks go early, for instance.
Seconds time_with(const Change& change, const Setting& setting, const Excerpt& excerpt) try {
  const Cluster& cluster = change.cluster ? *change.cluster : setting.cluster;
  return replay(excerpt, *cluster.platform, cluster.placement, change.selector ? *change.selector : setting.selector,
                change.balanced);
} catch (const world::RunFailure&) {
  return never;
} catch (const InputError&) {
  return never;
}

}  // namespace

report::WhatIf try_changes(const Setting& setting, const report::Profile& profile, const Analyst& analyst,
                           Sampler& sampler, Effort effort) {
  const auto [simulation, processes] = sampler.cost();
  const std::int64_t limit =
      effort == Effort::unlimited ? std::numeric_limits<std::int64_t>::max() : allowance_for(simulation + processes);
  const std::int64_t aim = effort == Effort::beside_replay ? allowance_for(simulation) : limit;
  constexpr std::int64_t longest_search = 50'000'000;
  std::vector<Change> changes = promising_changes(setting, profile, analyst, std::min(aim / 2, longest_search));

  // The first replay of each sample changes nothing, so that what cutting it out has changed cancels.
  changes.emplace(changes.begin());
  const std::vector<Sample>& samples = sampler.samples();
  const auto cost = [&] {
    std::int64_t of_one_change = 0;
    for (const Sample& sample : samples) of_one_change += sample.excerpt.cost;
    return of_one_change * std::ssize(changes);
  };
  report::WhatIf what_if;
  while (samples.size() > 1 && cost() > aim) sampler.drop_one();
  for (; changes.size() > 1 && cost() > limit; changes.pop_back()) what_if.is_cut_short = true;
  if (changes.size() == 1) return what_if;

  for (Change& change : changes) {
    if (change.cluster && setting.load_selector_for) change.selector = setting.load_selector_for(*change.cluster);
  }
  std::vector<Seconds> times(changes.size() * samples.size());
  Progress progress("trying changes", times.size());
  parallel_for(times.size(), [&](std::size_t index) {
    times[index] = time_with(changes[index / samples.size()], setting, samples[index % samples.size()].excerpt);
    progress.advance();
  });

  for (const Sample& sample : samples) what_if.replayed_share += sample.excerpt.seconds / profile.diagnosis->seconds;
  for (std::size_t change = 1; change < changes.size(); ++change) {
    Seconds gain = 0;
    for (std::size_t sample = 0; sample < samples.size(); ++sample) {
      const Seconds unchanged = times[sample];
      if (unchanged > 0 && unchanged != never)
        gain += samples[sample].stands_for * (1 - times[change * samples.size() + sample] / unchanged);
    }
    if (std::isfinite(gain)) what_if.gains.push_back({changes[change].description, changes[change].option, gain});
  }
  std::ranges::stable_sort(what_if.gains, std::greater(), &report::Gain::seconds);
  return what_if;
}

}  // namespace tutti::diagnosis
