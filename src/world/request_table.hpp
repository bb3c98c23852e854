#pragma once

#include <optional>
#include <set>

#include "world/observer.hpp"

namespace tutti::world {

struct Completion {
  protocol::Result result;
  Seconds time;
  Rope data;
  Seconds cpu_seconds;  // that the steps of a collective took
};

// What each process has in progress, and what each thread waits for.
class RequestTable {
 public:
  struct Request {
    Posted command{};  // that began it
    bool is_pending = false;
    bool is_awaited = false;  // by a wait for all
    std::uint64_t place = 0;  // in the order of matching; or a collective's among its communicator's calls
    Seconds computed_before = 0;
  };

  // One of a process's threads, none of which can go on.
  struct StuckThread {
    std::uint32_t number;
    std::string_view call_name;
    std::vector<RequestId> awaited;
  };

  struct ProcessState {
    IdVector<RequestId, Request> requests;
    std::vector<Completion> completions;  // that the process has not been told of, in order
    std::uint64_t arrivals = 0;           // of messages before their receives
    std::uint64_t arrivals_told = 0;
    Seconds computed = 0;
    std::optional<Posted> failed_probe;      // its latest, if it has only polled since
    std::vector<StuckThread> stuck_threads;  // during its present wait
  };

  struct ThreadState {
    Posted wait{};  // its latest
    std::vector<RequestId> awaited;
    std::size_t missing = 0;  // events that the wait still needs
    bool is_waiting = false;
    Seconds ended_at = 0;  // the deadline, once one has ended a wait
  };

  RequestTable(const Simulation& simulation, const Observers& observers);

  Rank processes() const { return static_cast<Rank>(processes_.size()); }
  void grow_to(Rank processes);
  ProcessState& of(ProcessId process) { return processes_[process]; }
  const ProcessState& of(ProcessId process) const { return processes_[process]; }
  const ThreadState& of(ThreadId thread) const { return threads_[thread]; }

  Request& begin(const Posted& command);
  void complete(ProcessId process, const protocol::Result& result, Rope data = {}, Seconds cpu_seconds = 0);
  // Each completes it with a text as its data.
  void answer(const Posted& command, PayloadArena& arena, std::string_view text,
              protocol::Ending ending = protocol::Ending::done);
  void fail(const Posted& command, PayloadArena& arena, std::string_view why) {
    answer(command, arena, why, protocol::Ending::nothing_found);
  }
  // A callback that completes the command's request with nothing to report.
  Callback completer(const Posted& command);
  void note_arrival(ProcessId receiver);

  void wait(const Posted& command, std::span<const RequestId> requests);
  // Ends the waits for news whose patience has run out by `time`. Says whether there were any.
  bool end_waits_for_news(Seconds time);
  void note_stuck_thread(const Posted& command, std::span<const RequestId> requests);

  // These are for the waits of processes that have other threads.
  Seconds next_deadline() const { return deadlines_.empty() ? never : deadlines_.begin()->first; }
  void reach_next_deadline();
  void interrupt(ThreadId thread);
  // For when nothing else can happen. Says whether there were any.
  bool interrupt_those_not_stuck();

  // Ends a wait that is over, and gives the thread's clock. After a wait for all, that includes their overheads.
  Seconds settle(ThreadId thread);

  // The threads whose waits are over, in that order. Whoever resumes them clears it.
  std::vector<ThreadId> ready;
  // Counts the operations that have completed.
  std::uint64_t completed = 0;

 private:
  void complete_numbered(std::uint64_t process_and_request);
  void count_event(ThreadId thread);

  const Simulation& simulation_;
  const Observers& observers_;
  IdVector<ProcessId, ProcessState> processes_;
  IdVector<ThreadId, ThreadState> threads_;
  std::set<std::pair<Seconds, ThreadId>> waits_for_news_;  // by the end of their patience
  std::set<std::pair<Seconds, ThreadId>> deadlines_;
};

}  // namespace tutti::world
