#pragma once

#include "world/collective_calls.hpp"
#include "world/jobs.hpp"
#include "world/point_to_point.hpp"
#include "world/ports.hpp"
#include "world/storage.hpp"
#include "world/windows/windows.hpp"

namespace tutti::world {

// The engine's side of an MPI program, whatever produces its commands. A driver submits commands, advances, and resumes
// the threads that are ready.
class World final : MessageObserver {
 public:
  // With a `poll_limit`, so many polls in a row that find nothing count as a deadlock.
  World(Simulation& simulation, const Selector& selector, Observers observers = {}, std::int64_t poll_limit = 0);
  ~World();

  // Until then commands give only sizes, and completions carry no data.
  void carry_payloads(UserOperations& operations) { collectives_.carry_payloads(arena_, operations); }

  // The command takes effect at its time, after the thread's earlier ones.
  void submit(ThreadId thread, const protocol::Command& command, Piece payload = {});
  // Handles the next instant unless that is after `horizon`, or after now if a thread is ready, and says whether it
  // did. The horizon is `never` exactly when no thread is running.
  bool advance(Seconds horizon);
  // The threads whose waits are over, in that order. Whoever resumes them clears it.
  std::vector<ThreadId>& ready() { return requests_.ready; }

  // Ends the wait early, if it is one that other threads of the process may end.
  void interrupt(ThreadId thread) { requests_.interrupt(thread); }

  struct Resumed {
    protocol::Resumption resumption;
    std::span<Completion> completions;  // until the next call
    Bytes room;                         // that the thread asks for in the arena
    Seconds lookahead = 0;
    bool is_final = false;  // it leaves MPI_Finalize
  };
  Resumed resume(ThreadId thread);

  // Once nothing is left to happen. Throws a RunFailure for a deadlock, or makes every thread ready to leave MPI.
  void finish();
  bool has_finished() const { return has_finished_; }

  // Changes whenever a rank does more than poll or sleep.
  std::uint64_t activity() const { return requests_.completed + active_commands_; }
  // Whether each thread waits or polls, and some poll.
  bool only_polls() const;
  // Who waits in which call for whom. Each group of ranks gets an indented line, with the line break before it.
  std::string describe_waits() const;

  Simulation& simulation() { return simulation_; }
  PayloadArena& arena() { return arena_; }
  Jobs& jobs() { return jobs_; }
  const Jobs& jobs() const { return jobs_; }
  const Windows& windows() const { return windows_; }
  Rank processes() const { return requests_.processes(); }
  bool needs_collects() const { return std::ranges::any_of(observers_, &RunObserver::needs_collects); }
  const Warnings& warnings() const { return warnings_; }

 private:
  friend class WaitDescriber;

  struct CommandQueue {
    struct Entry {
      Posted command;
      Piece payload;
    };
    std::vector<Entry> entries;
    std::size_t next = 0;
    bool is_held = false;  // by flow control
    bool is_scheduled = false;
    Seconds delay = 0;  // by which that, or its late start, has put the thread behind its own clock
  };
  struct Numbering {
    IdVector<protocol::CallId, const CallSite*> calls;
    std::uint64_t operations = 0;
  };

  void on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) override;
  void run_due_commands(std::uint64_t thread);
  void execute(Posted& command, Piece payload);
  void admit(const Posted& spawn, const Job& job);
  void note_activity(Posted& command);
  bool is_past_poll_limit() const { return poll_limit_ > 0 && idle_.polls > poll_limit_; }
  void warn_of_unreceived_messages();

  Simulation& simulation_;
  Observers observers_;
  std::int64_t poll_limit_;
  PayloadArena arena_;
  Warnings warnings_;
  RequestTable requests_;
  FlowControl flow_control_;
  Communicators communicators_;
  PointToPoint messages_;
  Windows windows_;
  CollectiveCalls collectives_;
  Storage storage_{simulation_, requests_};
  Ports ports_{simulation_, requests_, arena_};
  Jobs jobs_{simulation_, requests_, communicators_, arena_, warnings_, std::bind_front(&World::admit, this)};
  IdVector<ThreadId, CommandQueue> queues_;
  IdVector<ProcessId, Numbering> numberings_;
  CallSites call_sites_;
  std::vector<Completion> told_;
  std::uint64_t active_commands_ = 0;
  std::uint64_t deadlines_reached_ = 0;
  struct {
    std::uint64_t activity, waits;
    std::int64_t polls;
  } idle_{};  // since `activity` last changed
  bool has_finished_ = false;
};

}  // namespace tutti::world
