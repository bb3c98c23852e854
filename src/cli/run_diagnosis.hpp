#pragma once

#include "cli/run_options.hpp"
#include "diagnosis/analyst.hpp"
#include "report/profile.hpp"

namespace tutti::cli {

// The diagnosis of a run or a replay. It does nothing if no summary or report will show it.
class RunDiagnosis {
 public:
  RunDiagnosis(const RunOptions& options, const Simulation& simulation);

  // Those observers, and its own.
  world::Observers beside(world::Observers observers);
  // Completes the profile, while the World lasts.
  void add_to(report::Profile& profile, const Cluster& cluster, const LoadedSelector& selector);

 private:
  const RunOptions& options_;
  Rank launched_;
  std::optional<diagnosis::Sampler> sampler_;
  std::optional<diagnosis::Analyst> analyst_;
};

}  // namespace tutti::cli
