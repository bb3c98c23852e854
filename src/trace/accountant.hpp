#pragma once

#include <unordered_map>

#include "report/run_page.hpp"
#include "sim/traffic.hpp"
#include "world/observer.hpp"

namespace tutti::trace {

// Adds up where a run's traffic went.
class Accountant final : public world::RunObserver {
 public:
  Accountant(const Platform& platform, const Placement& placement);

  bool needs_messages() const override { return true; }
  void on_spawn(const world::Posted& /*spawn*/, const world::Job& /*job*/, Seconds /*now*/) override { add_ranks(); }
  void on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) override;
  report::RunAccount finish();

 private:
  // Those that the placement has gained.
  void add_ranks();
  std::size_t bin_of(Rank rank) const { return to_size(rank / account_.ranks_per_bin); }

  const Platform& platform_;
  const Placement& placement_;
  std::vector<Rank> first_on_host_;  // of each rank: routes depend on hosts alone
  std::unordered_map<HostId, Rank> first_ranks_;
  Traffic between_hosts_;
  report::RunAccount account_;
};

}  // namespace tutti::trace
