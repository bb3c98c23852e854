#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "platform/platform.hpp"

namespace tutti {

// A platform with ranks on it.
struct Cluster {
  std::unique_ptr<Platform> platform;
  Placement placement;
  // What the SimGrid keys of --cfg and of the platform's <config> ask of others than the platform.
  std::string selector;             // empty if they name none
  std::vector<std::string> forced;  // "COLLECTIVE=SPEC"
  bool measure_computation = true;
};

// -np, --ppn, --hostfile, --platform and --cfg.
struct ClusterOptions {
  Rank ranks = 0;  // 0 where not given
  Rank ranks_per_node = 0;
  std::string hostfile;
  std::string platform;
  std::vector<std::string> cfg;

  void add_to(CLI::App& command);
  // Throws InputError.
  Cluster load() const;
};

}  // namespace tutti
