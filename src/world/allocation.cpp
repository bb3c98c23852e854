#include "world/allocation.hpp"

#include <algorithm>
#include <set>

namespace tutti::world {

Allocation::Allocation(const Platform& platform, Placement& placement, const Placement& spare_slots,
                       std::optional<Rank> further_slots)
    : platform_(platform),
      placement_(placement),
      spare_slots_(spare_slots),
      further_slots_(further_slots),
      launched_(placement.size()) {}

void Allocation::list_slots() {
  for (const HostId host : placement_) ++processes_on_[host];
  slots_ = placement_;
  slots_.insert(slots_.end(), spare_slots_.begin(), spare_slots_.end());
  const std::set<HostId> hosts(slots_.begin(), slots_.end());
  hosts_.assign(hosts.begin(), hosts.end());
}

bool Allocation::add_further_host() {
  const HostId host = hosts_.back() + 1;
  if (!further_slots_ || host == platform_.host_count()) return false;
  hosts_.push_back(host);
  slots_.insert(slots_.end(), to_size(*further_slots_ > 0 ? *further_slots_ : platform_.host(host).cores), host);
  return true;
}

void Allocation::occupy(HostId host) {
  placement_.push_back(host);
  ++processes_on_[host];
}

HostId Allocation::least_busy(std::span<const HostId> hosts) {
  return std::ranges::min(hosts, {},
                          [&](HostId host) { return (processes_on_[host] + 1.0) / platform_.host(host).cores; });
}

void Allocation::place(Rank processes, std::span<const HostId> wanted) {
  if (slots_.empty()) list_slots();
  const std::size_t end = placement_.size() + to_size(processes);
  std::map<HostId, Rank> slots_passed;  // a host's processes hold its first slots
  for (std::size_t slot = 0; wanted.empty() && placement_.size() < end; ++slot) {
    if (slot == slots_.size() && !add_further_host()) break;
    if (const HostId host = slots_[slot]; ++slots_passed[host] > processes_on_[host]) occupy(host);
  }
  while (placement_.size() < end) occupy(least_busy(wanted.empty() ? hosts_ : wanted));
}

CpuShare Allocation::share_of(Rank process) const {
  const HostId host = placement_[to_size(process)];
  return cpu_share(platform_, host, processes_on_.at(host));
}

}  // namespace tutti::world
