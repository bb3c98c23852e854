#pragma once

#include "diagnosis/blame.hpp"
#include "diagnosis/sampler.hpp"

namespace tutti::diagnosis {

// Splits each rank's time into computing, transferring and waiting as the run goes, and keeps the critical path.
class Analyst final : public world::RunObserver {
 public:
  // The sampler, if there is one, is told what each rank does.
  Analyst(Rank ranks, const CallCosts& costs, Sampler* sampler);

  bool needs_collects() const override { return true; }
  bool needs_messages() const override { return true; }
  void on_command(const world::Posted& command) override;
  void on_match(const world::Posted& receive, world::OperationId send, Seconds now) override;
  void on_grant(const world::Posted& lock, world::ProcessId releaser) override {
    dependencies_.on_grant(lock, releaser);
  }
  void on_complete(const world::Posted& command, const protocol::Result& result, Seconds now) override;
  void on_resume(const world::Posted& wait, Seconds clock) override;
  void on_spawn(const world::Posted& spawn, const world::Job& job, Seconds now) override;
  void on_entry(const world::CallArguments& own, const world::CollectiveRun& call) override;
  void on_exit(const world::CallArguments& own, const world::CollectiveRun& call, Seconds now) override;
  void on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) override;

  // Once, while the World lasts. `end` is the run's simulated time.
  report::Diagnosis finish(Seconds end);
  // After that: the sites that a row of Diagnosis::sites stands for.
  std::vector<SiteId> sites_of(const report::SiteTime& row) const;

 private:
  // A stretch in which a rank waits or polls for operations. What it was spent on is known only when it is over.
  struct Stall {
    bool is_open = false;
    bool is_polling = false;
    bool has_blocked = false;
    SiteId site = 0;
    Seconds begin = 0;
    Seconds in_mpi = 0;
    Seconds idled = 0;     // between polls: sleep, and the loop's own instructions
    Seconds computed = 0;  // between polls
  };
  struct Track {
    Seconds began = 0;
    Seconds left = never;  // MPI_Finalize
    Seconds reached = 0;
    Seconds work = 0;  // up to `reached`, which the next MPI call will be charged with
    bool is_outside_mpi = false;
    bool awaits_core = false;
    bool is_blocked = false;
    bool has_finalized = false;
    bool has_threads = false;  // that take turns at MPI: the rank computes while any does, and waits while all do
    SiteId site = 0;           // the latest
    Stall stall;
    std::vector<world::OperationId> collected;  // in the stall
    std::vector<Dependency> completed;          // likewise
    Seconds last_wait_ended = 0;
    Path path;
    report::TimeSplit time;
  };
  struct SiteTotals {
    const world::CallSite* site = nullptr;
    bool is_mpi = false;
    bool is_test = false;
    std::int64_t calls = 0;
    report::TimeSplit time;
  };

  SiteTotals& totals_of(const world::Posted& command);
  void add_to_polling(Track& track, protocol::Interval& interval) const;
  void book(Rank rank, SiteId site, const report::TimeSplit& time);
  void advance(Rank rank, SiteId site, Seconds computing, Seconds transferring);
  Arrival arrival_of(Rank rank, Seconds waited_when_level) const;
  void settle(Rank rank);
  void end_at(Seconds end);

  const CallCosts& costs_;
  Sampler* sampler_;
  Dependencies dependencies_;
  Blame blame_;
  std::vector<Track> tracks_;
  std::vector<SiteTotals> sites_;
  Path critical_path_;
  bool has_spawned_ = false;
};

}  // namespace tutti::diagnosis
