#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "platform/platform.hpp"

namespace tutti::inline platform {

using SwitchId = std::int32_t;  // dense, within one Cabling

inline constexpr std::int64_t most_switches = 1 << 15;
inline constexpr std::int64_t most_cables = 1 << 20;  // also the names that all the lists of one file expand to

// A site's network, as one of its own files tells it. A width is a bandwidth, relative to the commonest of its kind.
struct Cabling {
  struct Adapter {
    HostId host;
    SwitchId leaf;
    double width = 1;
  };
  struct Trunk {
    SwitchId from;
    SwitchId to;
    double width = 1;
  };

  std::string kind;                // "Slurm tree"
  std::vector<std::string> hosts;  // none for Slurm's flat topology
  std::vector<std::string> switches;
  std::vector<Adapter> adapters;
  std::vector<Trunk> trunks;
  BytesPerSecond adapter_rate = 0;  // at width 1; 0 if the file gives no rates
  BytesPerSecond trunk_rate = 0;
  std::vector<std::string> notes;  // on what was assumed or left out
};

// Whether this is topology.conf, topology.yaml or the output of ibnetdiscover.
bool is_topology_file(std::string_view text, const std::string& file);

// `file` names the text in errors. `name` picks one of the topologies of topology.yaml, and is empty for the default.
// All of these throw InputError.
Cabling read_cabling(std::string_view text, const std::string& file, const std::string& name = "");
Cabling read_slurm_conf(std::string_view text, const std::string& file);
Cabling read_slurm_yaml(std::string_view text, const std::string& file, const std::string& name = "");
Cabling read_ibnetdiscover(std::string_view text, const std::string& file);

}  // namespace tutti::inline platform
