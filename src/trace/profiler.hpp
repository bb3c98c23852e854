#pragma once

#include <absl/container/flat_hash_map.h>

#include "report/profile.hpp"
#include "support/steal_time.hpp"
#include "world/observer.hpp"

namespace tutti::trace {

// Adds up a run's collective calls. Calls that a rank has open at the same time share that time equally.
class Profiler final : public world::RunObserver {
 public:
  explicit Profiler(Rank ranks) : profile_{.ranks = ranks}, ranks_(to_size(ranks)) {}

  void on_command(const world::Posted& command) override;
  void on_complete(const world::Posted& command, const protocol::Result& result, Seconds now) override;
  void on_spawn(const world::Posted& /*spawn*/, const world::Job& job, Seconds /*now*/) override {
    ranks_.resize(to_size(profile_.ranks = job.end()));
  }
  void on_entry(const world::CallArguments& own, const world::CollectiveRun& call) override;
  void on_exit(const world::CallArguments& own, const world::CollectiveRun& call, Seconds now) override;

  // Of the calls that have ended. Its time is when the last rank so far called MPI_Finalize.
  const report::Profile& profile() const { return profile_; }

 private:
  struct DirectCall {
    report::DirectCalls* total;
    Seconds share_before;
    std::uint32_t unposted;
    std::uint32_t unfinished;
  };
  struct RankState {
    int open_calls = 0;
    Seconds time = 0;
    Seconds share = 0;  // of that time, for a call that was open all along
    std::shared_ptr<DirectCall> posting;

    // Returns the share so far.
    Seconds change_calls(int change, Seconds now);
  };
  struct OpenCall {
    Bytes input_bytes = 0;
    Seconds rank_seconds = 0;
    std::size_t finished = 0;
  };

  report::Profile profile_;
  std::vector<RankState> ranks_;
  Rank finalized_ = 0;
  Seconds stolen_before_ = steal_time();
  absl::flat_hash_map<std::uint64_t, OpenCall> open_;
  absl::flat_hash_map<protocol::OperationId, std::shared_ptr<DirectCall>> direct_;
};

}  // namespace tutti::trace
