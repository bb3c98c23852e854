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

// Of each of so many ranks on a host.
inline CpuShare cpu_share(const Platform& platform, HostId id, Rank ranks) {
  const Host host = platform.host(id);
  const double seconds_per_flop = 1 / host.flops_per_second / platform.model.cpu_speed;
  return {seconds_per_flop, speed_of_this_machine(platform) / host.flops_per_second / platform.model.cpu_speed,
          static_cast<double>(host.cores) / ranks};
}

// By rank.
inline std::vector<CpuShare> cpu_shares(const Platform& platform, const Placement& placement) {
  std::unordered_map<HostId, Rank> ranks_on;
  for (const HostId host : placement) ++ranks_on[host];
  std::vector<CpuShare> shares;
  shares.reserve(placement.size());
  for (const HostId host : placement) shares.push_back(cpu_share(platform, host, ranks_on[host]));
  return shares;
}

}  // namespace tutti::world
