#pragma once

#include <memory>
#include <string>
#include <vector>

#include "platform/scaled_platform.hpp"
#include "platform/simgrid/settings.hpp"

namespace tutti::inline platform {

class Fabric;

// A platform with ranks on it, and what the SimGrid keys of --cfg and of its <config> ask of others.
struct Cluster : Wishes {
  std::unique_ptr<Platform> platform;
  Placement placement;
  Placement spare_slots;  // that the ranks leave free, for processes that they spawn
  bool grows = false;     // the platform is as large as the job needs
  std::int64_t switches = 0;
  std::shared_ptr<const Fabric> fabric;  // if the network comes from a site's own file
  std::vector<Setting> assumed;          // the figures that such a file lacks
};

// Whether consecutive ranks fill a node, or go to the nodes in turn.
enum class MapBy : std::uint8_t { core, node };

struct ClusterRequest {
  Rank ranks = 0;  // 0 where not given
  Rank ranks_per_node = 0;
  std::string hostfile;  // as load_hostfile() takes it
  std::string platform;  // a file or a built-in name; empty for the default
  std::vector<std::string> cfg;
  std::vector<std::string> named_hosts;  // that a platform which grows must have
  Rank default_ranks = 0;                // for a platform that grows, if nothing else gives a number
  double cpu_speed = 1;
  std::vector<std::string> overrides;  // "KEY=VALUE", as --set takes them; later ones win
  MapBy map_by = MapBy::core;
  bool exact = false;      // sets the model's tolerance to 0
  LinkScale scale;         // on top of any overrides
  Rank universe_size = 0;  // slots, if there are to be more than the nodes of `ranks` have
};

// Throws InputError.
Cluster load_cluster(ClusterRequest request);

// The contents of a platform file or of a built-in platform, or a TOML platform around a topology file. Throws
// InputError.
std::string platform_text(const std::string& name);

// Throws InputError, with examples of names, if there is no such host.
HostId host_named(const Platform& platform, const std::string& name);

}  // namespace tutti::inline platform
