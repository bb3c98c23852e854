#include "sim/path.hpp"

#include <algorithm>

namespace tutti::inline sim {

void Path::trace(const Platform& platform, HostId from, HostId to, double more_reverse_load) {
  const CostModel& model = platform.model;
  const double reverse_load = model.cross_traffic + more_reverse_load;
  latency = 0;
  cap = from == to ? model.rank_memory_bandwidth : model.rank_network_bandwidth;
  if (cap == 0) cap = std::numeric_limits<double>::max();
  crossings.clear();
  route_.clear();
  platform.append_route(from, to, route_);
  for (const LinkId id : route_) {
    const Link link = cross(platform, id, 1);
    latency += link.latency;
    cap = std::min(cap, link.bandwidth);
  }
  if (latency > 0 && model.tcp_window_bytes > 0) cap = std::min(cap, model.tcp_window_bytes / (2 * latency));
  penalty = 1;
  if (latency > 0 && model.weight_by_latency) {
    penalty = latency;
    for (const LinkId id : route_) penalty += model.weight_bytes / cross(platform, id, 0).bandwidth;
  }
  if (reverse_load > 0) {
    route_.clear();
    platform.append_route(to, from, route_);
    for (const LinkId id : route_) cross(platform, id, reverse_load);
  }

  // A fat pipe does more than the cap says only where unequal flows meet on it.
  if (model.weight_by_latency || model.cross_traffic > 0 || model.rendezvous_reverse_load > 0) return;
  std::erase_if(crossings, [](const Crossing& crossing) { return crossing.link.sharing == Sharing::fatpipe; });
}

BytesPerSecond Path::top_speed() const {
  BytesPerSecond speed = cap;
  for (const Crossing& crossing : crossings) speed = std::min(speed, crossing.link.bandwidth / crossing.coefficient);
  return speed;
}

Link Path::cross(const Platform& platform, LinkId id, double coefficient) {
  const auto known = std::ranges::find(crossings, id, &Crossing::id);
  if (known == crossings.end()) return crossings.emplace_back(Crossing{id, platform.link(id), coefficient}).link;
  const bool adds_up = known->link.sharing == Sharing::shared;
  known->coefficient = adds_up ? known->coefficient + coefficient : std::max(known->coefficient, coefficient);
  return known->link;
}

}  // namespace tutti::inline sim
