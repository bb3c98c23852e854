#pragma once

#include "report/run_page.hpp"
#include "sim/traffic.hpp"
#include "world/observer.hpp"

namespace tutti::trace {

// Adds up where a run's traffic went.
class Accountant final : public world::RunObserver {
 public:
  Accountant(const Platform& platform, const Placement& placement);

  bool needs_messages() const override { return true; }
  void on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) override;
  report::RunAccount finish();

 private:
  std::size_t bin_of(Rank rank) const { return to_size(rank / account_.ranks_per_bin); }

  const Platform& platform_;
  const Placement& placement_;
  std::vector<Rank> first_on_host_;  // of each rank: routes depend on hosts alone
  Traffic between_hosts_;
  report::RunAccount account_;
};

}  // namespace tutti::trace
