#include "platform/host_matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "platform/cluster.hpp"
#include "platform/host_list.hpp"
#include "platform/host_names.hpp"
#include "platform/limits.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

// Nothing for a name that several hosts share.
std::unordered_map<std::string, std::optional<HostId>> hosts_by_short_name(const Platform& platform) {
  std::unordered_map<std::string, std::optional<HostId>> hosts;
  for (HostId host = 0; host < platform.host_count() && platform.host_count() <= most_listed_hosts; ++host) {
    const auto [known, is_new] = hosts.try_emplace(short_host_name(platform.host_name(host)), host);
    if (!is_new) known->second.reset();
  }
  return hosts;
}

NumberedHosts in_turn(const Hostfile& hostfile, const HostNames& names, std::int64_t count) {
  NumberedHosts matched;
  std::unordered_map<std::string, HostId> hosts;
  std::vector<std::string> pairs;
  for (const HostfileEntry& entry : hostfile.entries) {
    const auto [known, is_new] = hosts.try_emplace(short_host_name(entry.host), static_cast<HostId>(hosts.size()));
    if (known->second >= count) {
      throw InputError(hostfile.name, entry.line, fmt::format("there are more hosts than the platform's {}", count));
    }
    if (is_new) pairs.push_back(fmt::format("{} is {}", entry.host, names.name(known->second)));
    matched.hosts.push_back(known->second);
  }
  matched.note = fmt::format(
      "the platform lacks the site's host names, so they are mapped in order: {}; for their real places, give the "
      "site's topology file as --platform",
      some_names(pairs));
  return matched;
}

}  // namespace

std::vector<HostId> match_named_hosts(const Hostfile& hostfile, const Platform& platform) {
  std::unordered_map<std::string, std::optional<HostId>> by_short_name;
  std::vector<HostId> hosts;
  for (const HostfileEntry& entry : hostfile.entries) {
    std::optional<HostId> host = platform.find_host(entry.host);
    if (!host && by_short_name.empty()) by_short_name = hosts_by_short_name(platform);
    if (!host) host = by_short_name[short_host_name(entry.host)];
    hosts.push_back(host ? *host : located(file_and_line(hostfile.name, entry.line), [&] {
      return host_named(platform, entry.host);
    }));
  }
  return hosts;
}

NumberedHosts match_numbered_hosts(const Hostfile& hostfile, const std::string& prefix, std::int64_t count) {
  HostNames names;
  names.add(NameRange{.prefix = prefix, .count = most_hosts});
  const auto find = [&](const HostfileEntry& entry) {
    const std::optional<HostId> host = names.find(entry.host);
    return host ? host : names.find(short_host_name(entry.host));
  };
  // A site's node098 and node099 come with a node100, which only looks like the platform's.
  const auto is_padded = [&](const HostfileEntry& entry) {
    return entry.host.starts_with(prefix + '0') && !find(entry);
  };
  const std::int64_t hosts = count > 0 ? count : most_hosts;
  if (std::ranges::none_of(hostfile.entries, [&](const HostfileEntry& entry) { return find(entry).has_value(); }) ||
      std::ranges::any_of(hostfile.entries, is_padded)) {
    return in_turn(hostfile, names, hosts);
  }
  NumberedHosts matched;
  for (const HostfileEntry& entry : hostfile.entries) {
    const std::optional<HostId> host = find(entry);
    if (!host || *host >= hosts) {
      const std::string known = count > 0
                                    ? fmt::format("{} to {}", names.name(0), names.name(static_cast<HostId>(count - 1)))
                                    : fmt::format("{}, {} and so on", names.name(0), names.name(1));
      throw InputError(hostfile.name, entry.line,
                       fmt::format("unknown host '{:.80}'; this platform has {}", entry.host, known));
    }
    matched.hosts.push_back(*host);
  }
  return matched;
}

}  // namespace tutti::inline platform
