#pragma once

#include <map>

#include "platform/platform.hpp"

namespace tutti::testing {

// A platform whose links and routes are listed one by one.
struct ToyPlatform final : Platform {
  HostId host_count() const override { return hosts; }
  Host host(HostId /*host*/) const override { return {.cores = cores}; }
  std::string host_name(HostId host) const override { return std::to_string(host); }
  std::optional<HostId> find_host(std::string_view /*name*/) const override { return {}; }
  LinkId link_count() const override { return static_cast<LinkId>(links.size()); }
  Link link(LinkId link) const override { return links.at(to_size(link)); }
  std::string link_name(LinkId link) const override { return std::to_string(link); }
  void append_route(HostId from, HostId to, std::vector<LinkId>& route) const override {
    for (const LinkId link : routes.at({from, to})) route.push_back(link);
  }

  LinkId add(Link link) {
    links.push_back(link);
    return link_count() - 1;
  }

  HostId hosts = 0;
  int cores = 1;
  std::vector<Link> links;
  std::map<std::pair<HostId, HostId>, std::vector<LinkId>> routes;
};

// Hosts with a full-duplex cable to a switch. With `per_switch`, switches have such a cable to a common root.
inline ToyPlatform toy_tree(HostId hosts, Link cable, const CostModel& model, HostId per_switch = 0) {
  ToyPlatform platform;
  platform.hosts = hosts;
  platform.model = model;
  platform.links.assign(to_size(4 * hosts), cable);
  for (HostId from = 0; from < hosts; ++from) {
    for (HostId to = 0; to < hosts; ++to) {
      std::vector<LinkId>& route = platform.routes[{from, to}] = {from, hosts + to};
      if (per_switch == 0 || from / per_switch == to / per_switch) continue;
      route.insert(route.begin() + 1, {2 * hosts + from / per_switch, 3 * hosts + to / per_switch});
    }
  }
  return platform;
}

// The defaults of SimGrid's SMPI 3.32.
inline CostModel smpi_defaults() {
  CostModel model{.envelope_bytes = 16,
                  .tcp_window_bytes = 4194304,
                  .weight_by_latency = true,
                  .weight_bytes = 8775,
                  .cross_traffic = 0.05,
                  .calls = {.buffered_below = 65536}};
  model.latency_factor.steps = {{0, 2.01467},    {257, 1.95341},  {732, 1.9503},    {1426, 1.61075}, {3484, 1.88101},
                                {5776, 2.18796}, {9376, 2.59299}, {15424, 3.48845}, {65472, 11.6436}};
  model.bandwidth_factor.steps = {{0, 0.812084},    {257, 0.338112},   {732, 0.341987},
                                  {1426, 0.608902}, {3484, 0.77493},   {5776, 1.08739},
                                  {9376, 0.58729},  {15424, 0.697866}, {65472, 0.940694}};
  return model;
}

}  // namespace tutti::testing
