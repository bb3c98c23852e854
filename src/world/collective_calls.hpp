#pragma once

#include <map>
#include <memory>
#include <optional>

#include "report/profile.hpp"
#include "world/call_buffers.hpp"
#include "world/communicators.hpp"
#include "world/observer.hpp"

namespace tutti::world {

// Pairs up the ranks' collective calls, checks that they agree, runs the selected algorithm, and keeps the profile.
class CollectiveCalls {
 public:
  // Without a store there are no payloads, only their sizes.
  CollectiveCalls(Simulation& simulation, Ledger& ledger, Communicators& communicators, const Selector& selector,
                  PayloadStore* store, const std::vector<RunObserver*>& observers);
  ~CollectiveCalls();

  void add_counts(Rank rank, Piece counts);
  void enter(Rank rank, const protocol::Command& command, Piece input);

  // The world ranks that have not entered the `place`-th call on the communicator, ascending.
  std::vector<Rank> absent_from(protocol::Context context, std::uint64_t place) const;
  // Throws if some ranks made a call that the others never did.
  void check_all_complete() const;

  report::Profile& profile() { return profile_; }

 private:
  struct Chosen;
  struct OpenCall;
  struct Participant;

  std::shared_ptr<const Chosen> choose(const Shape& shape, const std::shared_ptr<const Membership>& members);
  void on_done(std::uint64_t number);

  Simulation& simulation_;
  Ledger& ledger_;
  Communicators& communicators_;
  const Selector& selector_;
  PayloadStore* store_;
  const std::vector<RunObserver*>& observers_;
  report::Profile profile_;
  std::vector<std::vector<Piece>> counts_;                      // each rank's, for its next call
  std::multimap<Count, std::shared_ptr<const Chosen>> chosen_;  // by the shape's count
  std::map<std::pair<protocol::Context, std::uint64_t>, std::unique_ptr<OpenCall>> open_;
  Numbered<std::unique_ptr<Participant>> participants_;
  std::uint64_t calls_opened_ = 0;
  CollectiveRunner runner_;
};

}  // namespace tutti::world
