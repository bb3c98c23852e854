#include "platform/summary.hpp"

#include <algorithm>
#include <map>

#include "support/error.hpp"

namespace tutti::inline platform {

PlatformSummary summarise(const Platform& platform) {
  PlatformSummary summary;
  std::map<std::pair<int, double>, std::size_t> host_kinds;
  for (HostId id = 0; id < platform.host_count(); ++id) {
    const Host host = platform.host(id);
    const auto [kind, is_new] = host_kinds.try_emplace({host.cores, host.flops_per_second}, summary.hosts.size());
    if (is_new) summary.hosts.push_back({host, 0, id});
    ++summary.hosts[kind->second].count;
    summary.cores += host.cores;
  }
  std::map<std::tuple<BytesPerSecond, Seconds, Sharing>, std::size_t> link_kinds;
  for (LinkId id = 0; id < platform.link_count(); ++id) {
    const Link link = platform.link(id);
    const auto [kind, is_new] =
        link_kinds.try_emplace({link.bandwidth, link.latency, link.sharing}, summary.links.size());
    if (is_new) summary.links.push_back({link, 0});
    ++summary.links[kind->second].count;
  }
  std::ranges::stable_sort(summary.hosts, std::greater(), &PlatformSummary::Hosts::count);
  std::ranges::stable_sort(summary.links, std::greater(), &PlatformSummary::Links::count);
  return summary;
}

std::string missing_route(const Platform& platform) {
  constexpr HostId most_tried = 128;
  const HostId stride = (platform.host_count() - 1) / most_tried + 1;
  std::vector<LinkId> links;
  try {
    for (HostId from = 0; from < platform.host_count(); from += stride) {
      for (HostId to = 0; to < platform.host_count(); to += stride) {
        links.clear();
        platform.append_route(from, to, links);
      }
    }
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

}  // namespace tutti::inline platform
