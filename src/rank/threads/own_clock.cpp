#include "rank/threads/own_clock.hpp"

#include <algorithm>
#include <utility>

namespace tutti::threads {
namespace {

// Returns the latest clock of those that have worked.
Seconds account_others(Table& table) {
  Seconds latest = 0;
  for (Thread& other : table.live()) {
    if (other.place != Thread::Place::in_program || other.team == Thread::Team::between_regions) continue;
    if (other.wait.kind != Wait::Kind::none) continue;
    const Seconds before = other.seen_work;
    table.account(other, other.cpu_time());
    if (other.seen_work > before) latest = std::max(latest, other.time.clock);
  }
  return latest;
}

}  // namespace

void stop_computing() {
  Thread& thread = own_thread();
  Table table;
  if (own_burst.first_cpu < 0) table.account_own();
  thread.place = Thread::Place::in_call;
  thread.takes_turns = true;
}

Arrival arrive(Seconds work, bool has_blocked) {
  constexpr Seconds shortest_shared = 4e-6;
  Thread& thread = *this_thread;
  Table table;
  const bool was_idle = std::exchange(thread.was_idle, false);
  if (was_idle) move_up(thread.time, present);
  if (settings().measures_computation) {
    const Seconds latest = work > shortest_shared || has_blocked ? account_others(table) : 0;
    table.add_work(thread, work - thread.seen_work);
    if (has_blocked && !thread.has_synchronised && !was_idle && latest > thread.time.clock) {
      thread.time.computed += latest - thread.time.clock;
      thread.time.clock = latest;
    }
  }
  return {thread.time, std::exchange(thread.own_work, 0), table.count_workers()};
}

void depart(const Moment& time) {
  Thread& thread = own_thread();
  const Table table;
  thread.place = Thread::Place::in_program;
  thread.time = time;
  thread.accounted = own_burst.first_cpu >= 0 ? own_burst.first_cpu : thread.cpu_time();
  thread.seen_work = 0;
  thread.has_synchronised = thread.was_idle = false;
  thread.outside_since = 0;
}

Seconds read_own_clock(Seconds cost) {
  constexpr std::int64_t most_reads_of_bounded_loop = 1 << 16;
  static constinit thread_local Seconds last_reading = 0;
  if (this_thread == nullptr && has_ended()) return std::max(last_reading, present.load());
  Thread& thread = own_thread();
  Table table;
  table.account_own();
  move_up(thread.time, present);
  thread.reads_in_a_row = thread.time.clock == last_reading ? thread.reads_in_a_row + 1 : 0;
  const Seconds reading = thread.time.clock;
  const Seconds step =
      cost * static_cast<double>(std::clamp<std::int64_t>(thread.reads_in_a_row - most_reads_of_bounded_loop, 1, 1000));
  thread.time.computed += step;
  last_reading = thread.time.clock += step;
  return reading;
}

}  // namespace tutti::threads
