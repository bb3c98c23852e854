#pragma once

#include "cli/command.hpp"
#include "platform/cluster.hpp"

namespace tutti::cli {

// --hostfile and --nodelist.
void add_host_options(CLI::App& command, std::string& hostfile);

// --map-by, --set and --cfg.
void add_adjustments(CLI::App& command, ClusterRequest& request);

// An option whose value is a number of ranks.
CLI::Option* add_count(CLI::App& command, const std::string& names, Rank& count, const std::string& help);

// Those, and -np, --ppn, --hostfile, --nodelist and --platform.
struct ClusterOptions : ClusterRequest {
  bool quiet = false;
  Placement recorded_nodes;  // of a real job, which stand unless an option places the ranks

  void add_to(CLI::App& command);
  // For a command whose -np and --ppn take lists.
  void add_all_but_counts_to(CLI::App& command);
  // Prints the cluster's notes on standard error, each once, unless `quiet`. Throws InputError.
  Cluster load() const;
};

}  // namespace tutti::cli
