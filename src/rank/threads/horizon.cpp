#include "rank/threads/horizon.hpp"

#include <algorithm>
#include <utility>

#include "rank/threads/task_state.hpp"

namespace tutti::threads {
namespace {

// With computation off a running thread's clock stands still. After so long it may be waiting for time to pass.
constexpr Seconds patience_with_still_clock = 10e-3;

class Survey {
 public:
  explicit Survey(const Outlook& outlook) : outlook_(outlook) {}

  // The threads are not seen at one instant, so one may have woken another and then gone to sleep itself.
  Horizon take() {
    constexpr int most_passes = 4;
    for (int pass = 0; pass < most_passes; ++pass) {
      horizon_ = {};
      has_news_ = false;
      for (Thread& thread : table_.live()) {
        if (&thread != this_thread) look_at(thread);
        if (horizon_.time <= outlook_.too_soon) return horizon_;
      }
      if (!has_news_) return horizon_;
    }
    return {present, true};
  }

 private:
  void limit(Seconds time, bool is_computing) {
    if (time < horizon_.time) horizon_ = {time, is_computing};
  }

  void look_at(Thread& thread) {
    if (thread.place == Thread::Place::parked) return;
    if (thread.place == Thread::Place::in_call) return limit(thread.time.clock, true);
    if (thread.team == Thread::Team::between_regions && !thread.takes_turns && open_regions == 0) return;
    const Wait& wait = thread.wait;
    if (wait.timeout < forever && outlook_.counts_timeouts) limit(wait.timeout, false);
    if (wait.kind == Wait::Kind::condition && wait.timeout <= present)
      TUTTI_REAL(pthread_cond_broadcast)(static_cast<pthread_cond_t*>(wait.object));
    if (wait.kind == Wait::Kind::join && !wait.is_ended) return void(thread.was_idle = true);
    if (wait.kind == Wait::Kind::join) return limit(std::max(thread.time.clock, present.load()), true);
    look_at_task(thread);
  }

  void look_at_task(Thread& thread) {
    constexpr int looks_before_trust = 16;
    constexpr std::int64_t longest_prelude = 1'000'000;
    const std::int64_t cpu_time = thread.cpu_time();
    if (!outlook_.any_may_call && !thread.takes_turns && cpu_time > longest_prelude) return;
    const bool has_run = cpu_time != thread.cpu_when_idle;
    if (has_run) thread.outside_since = 0;
    // Asking the kernel is slow, and a pool of workers that never call MPI may be large.
    if (!has_run && !thread.takes_turns && thread.idle_looks > looks_before_trust) return;
    if (thread.wait.kind == Wait::Kind::none) table_.account(thread, cpu_time);
    if (has_run && reach_of(thread) > outlook_.wanted) return limit(reach_of(thread), true);

    const TaskState state = thread.task == 0 ? TaskState::runnable : state_of_task(thread.task);
    if (state == TaskState::runnable || thread.is_knocking) {
      // It would otherwise have to compute for as long as it has been overlooked.
      constexpr Seconds longest_lag = 100e-6;
      move_up(thread.time, present - (std::exchange(thread.was_idle, false) ? 0 : longest_lag));
      return limit(reach_of(thread), true);
    }
    thread.was_idle = true;
    thread.cpu_when_idle = cpu_time;
    thread.idle_looks = std::min(thread.idle_looks, looks_before_trust) + 1;
    has_news_ = has_news_ || has_run;
    if (state == TaskState::waits_for_outside && thread.takes_turns && thread.wait.kind == Wait::Kind::none)
      keep_real_pace(thread);
  }

  static Seconds reach_of(const Thread& thread) {
    const Seconds clock = std::max(thread.time.clock, thread.wait.is_ended ? thread.wait.end.clock : 0);
    return clock + (settings().measures_computation ? 0 : std::max(0.0, thread.seen_work - patience_with_still_clock));
  }

  // Another thread's sleep must not be over in no time while this one reads a file, say.
  void keep_real_pace(Thread& thread) {
    const std::int64_t now = protocol::cpu_nanoseconds(CLOCK_MONOTONIC);
    if (thread.outside_since == 0) thread.outside_since = now, move_up(thread.time, present);
    const Seconds waited = static_cast<double>(now - thread.outside_since) * 1e-9;
    const Seconds patience = settings().measures_computation ? 0 : patience_with_still_clock;
    limit(thread.time.clock + std::max(0.0, waited - patience), true);
  }

  const Outlook& outlook_;
  Table table_;
  Horizon horizon_;
  bool has_news_ = false;
};

}  // namespace

Horizon find_horizon(const Outlook& outlook) { return Survey(outlook).take(); }

// Not every thread is in the table: C11's and the C library's own enter it only when they first call.
bool others_are_stuck() {
  const std::vector<pid_t> tasks = all_tasks();
  Table table;
  return !tasks.empty() && std::ranges::all_of(tasks, [&](pid_t task) {
    const auto thread = std::ranges::find(table.live(), task, &Thread::task);
    if (thread != table.live().end()) {
      if (thread->place == Thread::Place::parked || thread->wait.kind == Wait::Kind::join) return true;
      if (thread->is_knocking || thread->place == Thread::Place::in_call) return false;
    } else if (std::ranges::count(table.ended(), task, &Thread::task) > 0 && task == getpid()) {
      return true;  // the first thread stays listed
    }
    return state_of_task(task) == TaskState::waits_for_thread;
  });
}

std::vector<StuckThread> stuck_threads() {
  std::vector<StuckThread> stuck;
  const std::size_t room = Table().live().size();
  stuck.reserve(room);
  Table table;
  for (const Thread& thread : table.live()) {
    if (thread.takes_turns && thread.place == Thread::Place::in_program && stuck.size() < room)
      stuck.push_back({thread.number, thread.wait.call});
  }
  return stuck;
}

}  // namespace tutti::threads
