#include "cli/run_diagnosis.hpp"

#include "diagnosis/what_if.hpp"
#include "search/load.hpp"

namespace tutti::cli {

RunDiagnosis::RunDiagnosis(const RunOptions& options, const Simulation& simulation)
    : options_(options), launched_(static_cast<Rank>(simulation.placement().size())) {
  if (options.cluster.quiet && options.reports.empty() && !options.prints_json) return;
  if (options.what_if != "off") sampler_.emplace(simulation, options.what_if == "full");
  analyst_.emplace(launched_, simulation.platform().model.calls, sampler_ ? &*sampler_ : nullptr);
}

world::Observers RunDiagnosis::beside(world::Observers observers) {
  if (analyst_) observers.push_back(&*analyst_);
  return observers;
}

void RunDiagnosis::add_to(report::Profile& profile, const Cluster& cluster, const LoadedSelector& selector) {
  using enum diagnosis::Effort;
  if (!analyst_) return;
  report::Diagnosis& found = profile.diagnosis.emplace(analyst_->finish(profile.simulated_seconds.value_or(0)));
  if (!sampler_ || profile.is_partial) return;
  diagnosis::Setting setting{options_.cluster, cluster, *selector.selector, launched_};
  const bool forces = !options_.selector.forced.empty() || !cluster.forced.empty();
  if (!selector.name.starts_with(default_selector) && !forces)
    setting.load_own_selector = [&] {
      return search::load_selector_for(*cluster.platform, cluster.placement, {}).selector;
    };
  setting.is_automatic = search::names_automatic(options_.selector.settings(cluster));
  if (options_.what_if == "full" && !setting.is_automatic)
    setting.load_selector_for = [&](const Cluster& changed) { return options_.selector.load(changed).selector; };
  const diagnosis::Effort effort = options_.what_if == "full" ? unlimited
                                   : options_.replay.empty()  ? beside_run
                                                              : beside_replay;
  found.what_if = try_changes(setting, profile, *analyst_, *sampler_, effort);
}

}  // namespace tutti::cli
