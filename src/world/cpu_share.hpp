#pragma once

#include <unordered_map>

#include "platform/platform.hpp"

namespace tutti::world {

// What a rank computes on.
struct CpuShare {
  double seconds_per_flop;
  double seconds_per_cpu_second;  // of the machine that runs the program
  double cores;                   // below 1 where ranks must take turns
};

// In flops a second. Unless it is given, this machine stands for the platform's first host.
inline double speed_of_this_machine(const Platform& platform) {
  const double given = platform.model.flops_per_cpu_second;
  return given > 0 ? given : platform.host(0).flops_per_second;
}

// By rank.
inline std::vector<CpuShare> cpu_shares(const Platform& platform, const Placement& placement) {
  const CostModel& model = platform.model;
  const double own_speed = speed_of_this_machine(platform);
  std::unordered_map<HostId, Rank> ranks_on;
  for (const HostId host : placement) ++ranks_on[host];
  std::vector<CpuShare> shares;
  shares.reserve(placement.size());
  for (const HostId id : placement) {
    const Host host = platform.host(id);
    shares.push_back({1 / host.flops_per_second / model.cpu_speed, own_speed / host.flops_per_second / model.cpu_speed,
                      static_cast<double>(host.cores) / ranks_on[id]});
  }
  return shares;
}

}  // namespace tutti::world
