#pragma once

#include "cli/cluster_options.hpp"
#include "cli/selector_options.hpp"

namespace tutti::cli {

// The selector for a simulation on the cluster, which must outlive it. Unlike load_selector(), it knows `automatic`.
LoadedSelector load_simulation_selector(const SelectorOptions& options, const Cluster& cluster);

}  // namespace tutti::cli
