#pragma once

#include <functional>

#include "world/allocation.hpp"
#include "world/communicators.hpp"
#include "world/failure.hpp"

namespace tutti::world {

// Starts the jobs that processes spawn, and lets a job leave MPI_Finalize once all that are connected to it are there.
class Jobs {
 public:
  // `admit` gives a new job's processes their state in the world.
  Jobs(Simulation& simulation, RequestTable& requests, Communicators& communicators, PayloadArena& arena,
       Warnings& warnings, std::function<void(const Posted& spawn, const Job&)> admit);

  // Without both of these, a spawn fails. The allocation must be that of the simulation's placement.
  void place_in(Allocation& allocation) { allocation_ = &allocation; }
  void start_with(JobStarter& starter) { starter_ = &starter; }
  Rank universe_size() const { return allocation_ ? allocation_->universe_size() : requests_.processes(); }

  void spawn(const Posted& command, std::string_view applications);
  void finalize(ProcessId process);
  // Makes the jobs ready that may leave MPI_Finalize while others go on.
  void dismiss_unconnected();

  bool have_all_finalized() const { return finalized_ == requests_.processes(); }
  bool has_left(ProcessId process) const { return entry_of(process).has_left; }
  // Those that have not left.
  Rank live_processes() const { return requests_.processes() - departed_; }
  // What each spawned job is, on indented lines with the line break before each. Those that have left come last.
  std::string describe_spawned() const;

 private:
  struct Entry {
    Job job;
    Rank finalized = 0;
    bool has_left = false;
  };
  struct Spawn {
    Posted command;
    std::vector<Application> applications;
  };

  const Entry& entry_of(ProcessId process) const {
    return std::prev(jobs_.upper_bound(world_rank_of(process)))->second;
  }
  void start_pending(std::uint64_t /*nothing*/);
  // Throws InputError, and has then changed nothing.
  Job place(Spawn& spawn);
  std::vector<HostId> hosts_named(const std::string& list, const Posted& command) const;

  Simulation& simulation_;
  RequestTable& requests_;
  Communicators& communicators_;
  PayloadArena& arena_;
  Warnings& warnings_;
  std::function<void(const Posted&, const Job&)> admit_;
  Allocation* allocation_ = nullptr;
  JobStarter* starter_ = nullptr;
  std::map<Rank, Entry> jobs_;          // by first process
  std::set<Rank> finalizing_;           // the jobs whose processes all wait in MPI_Finalize
  std::multimap<Rank, Spawn> pending_;  // by SpawnFields::first, so that a replay starts jobs in their order
  Rank finalized_ = 0;
  Rank departed_ = 0;
};

}  // namespace tutti::world
