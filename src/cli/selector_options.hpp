#pragma once

#include "cli/command.hpp"
#include "select/load.hpp"

namespace tutti {

struct Cluster;

// --selector, --algorithm and --mca.
struct SelectorOptions {
  std::string selector;  // empty where not given
  std::vector<std::string> forced;
  std::vector<std::pair<std::string, std::string>> mca;

  void add_to(CLI::App& command);
  // For simulation: these options win over the cluster's SimGrid keys, which win over the default selector.
  SelectorSettings settings(const Cluster& cluster) const;
};

}  // namespace tutti
