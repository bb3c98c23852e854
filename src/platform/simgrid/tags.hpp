#pragma once

#include "platform/simgrid/element.hpp"
#include "platform/zoned_platform.hpp"

namespace tutti::inline platform {

// What single tags of a SimGrid platform say, apart from the names that they refer to. All throw InputError.

// Refuses children other than properties that leave times alone.
void check_properties(const Element& element);
// Refuses, by name, a tag that is unknown or unsupported where it stands.
[[noreturn]] void refuse_tag(const Element& element, const std::vector<std::string>& expected);

Host read_host(const Element& element);  // of a <host>, <cluster> or <cabinet>
Link read_link(const Element& element, std::string_view bandwidth, std::string_view latency);
std::vector<NameRange> read_names(const Element& element);  // of a <cluster> or <cabinet>

struct ClusterTag {
  std::unique_ptr<Topology> topology;
  Wiring wiring;
  std::vector<NameRange> names;  // one for each host of the topology
  std::string router;            // empty unless flat
  bool is_fat_tree = false;
};
// `earlier_tree_hosts` counts the hosts of the fat trees before it in the file.
ClusterTag read_cluster(const Element& element, const Link& fallback_loopback, HostId earlier_tree_hosts);

}  // namespace tutti::inline platform
