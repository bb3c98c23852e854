#pragma once

#include "cli/command.hpp"
#include "platform/cluster.hpp"

namespace tutti::cli {

// -np, --ppn, --hostfile, --platform and --cfg.
struct ClusterOptions : ClusterRequest {
  bool quiet = false;

  void add_to(CLI::App& command);
  // Prints the cluster's notes on standard error, each once, unless `quiet`. Throws InputError.
  Cluster load() const;
};

}  // namespace tutti::cli
