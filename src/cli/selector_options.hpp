#pragma once

#include "cli/command.hpp"
#include "platform/cluster.hpp"
#include "select/load.hpp"

namespace tutti::cli {

// --selector, --algorithm and --mca.
struct SelectorOptions {
  std::string selector;  // empty where not given
  std::vector<std::string> forced;
  std::vector<std::pair<std::string, std::string>> mca;
  std::optional<Variables> environment;  // in place of this process's

  // `special` names and explains the command's selector that has no rules.
  void add_to(CLI::App& command, std::string_view special = "automatic (the fastest in simulation)");
  // Without --selector, for a command that declares its own.
  void add_overrides_to(CLI::App& command);
  // For real MPI, where the default selector is `native`. Warnings are not printed: set `warn` on one rank.
  SelectorSettings real_mpi_settings() const;
  // For simulation: these options win over the cluster's SimGrid keys, which win over the default selector.
  SelectorSettings settings(const Cluster& cluster) const;
  // The selector of those settings. The cluster's platform must outlive it.
  LoadedSelector load(const Cluster& cluster) const;
};

}  // namespace tutti::cli
