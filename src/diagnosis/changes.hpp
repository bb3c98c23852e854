#pragma once

#include <functional>
#include <memory>

#include "diagnosis/analyst.hpp"
#include "platform/cluster.hpp"
#include "report/profile.hpp"

namespace tutti::diagnosis {

// What a run was simulated with.
struct Setting {
  const ClusterRequest& request;
  const Cluster& cluster;
  const Selector& selector;
  Rank launched;  // the rest of the ranks were spawned
  // Loads Tutti's own selector. Empty if the run had that already.
  std::function<std::unique_ptr<Selector>()> load_own_selector;
  // That selector has tried the algorithms already, and would try them all again for another placement.
  bool is_automatic = false;
  // Loads the run's selector for a changed cluster. If it is empty, the choices stay those for the run's own.
  std::function<std::unique_ptr<Selector>(const Cluster&)> load_selector_for;
};

// One thing done differently. What is left empty stays as it was.
struct Change {
  std::string description;
  std::string option;
  std::optional<Cluster> cluster;
  std::unique_ptr<Selector> selector;
  std::vector<SiteId> balanced;
};

// The changes worth replaying, the most promising first. Looking for better algorithms simulates at most about
// `most_messages`. The setting must outlive them.
std::vector<Change> promising_changes(const Setting& setting, const report::Profile& profile, const Analyst& analyst,
                                      std::int64_t most_messages);

}  // namespace tutti::diagnosis
