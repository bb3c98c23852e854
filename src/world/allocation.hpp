#pragma once

#include <map>
#include <span>

#include "world/cpu_share.hpp"

namespace tutti::world {

// The places that a run has on its platform, and which of them are in use.
class Allocation {
 public:
  // The placement is that of the first job, and grows with each process that is placed. The slots are its own and then
  // the spare ones. Once they are full, the platform's later hosts give `further_slots` each, or their cores if that is
  // 0. Without that, processes go to the hosts with the fewest for each core.
  Allocation(const Platform& platform, Placement& placement, const Placement& spare_slots,
             std::optional<Rank> further_slots);

  // As MPI_UNIVERSE_SIZE.
  Rank universe_size() const { return static_cast<Rank>(launched_ + spare_slots_.size()); }

  // Appends so many processes to the placement, on the `wanted` hosts if there are any.
  void place(Rank processes, std::span<const HostId> wanted);
  void vacate(Rank process) { --processes_on_[placement_[to_size(process)]]; }
  // With as many others on its host as there are now.
  CpuShare share_of(Rank process) const;

 private:
  void list_slots();
  bool add_further_host();
  void occupy(HostId host);
  HostId least_busy(std::span<const HostId> hosts);

  const Platform& platform_;
  Placement& placement_;
  const Placement& spare_slots_;
  std::optional<Rank> further_slots_;
  std::size_t launched_;
  // From the first spawn on
  std::vector<HostId> slots_;
  std::vector<HostId> hosts_;  // of the slots, ascending
  std::map<HostId, Rank> processes_on_;
};

}  // namespace tutti::world
