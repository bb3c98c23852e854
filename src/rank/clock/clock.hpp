#pragma once

#include <chrono>
#include <ctime>
#include <optional>

#include "rank/client/client.hpp"

// The life of a rank, which thread may use the client, and what time the program sees.
namespace tutti::rank {

// A child that a rank forks counts as finished: it has the rank's memory, but is not the rank.
enum class InitState : std::uint8_t { not_started, running, finished };

InitState init_state();
void start_rank(bool wants_threads);
void finish_rank();
// Whether this is the thread that started the rank.
bool in_main_thread();

using ClientUse = client::InCall;

// Since the start of the run, on the thread's own clock. Inside an MPI call it stands at the last reading.
Seconds simulated_time();

using Nanoseconds = std::chrono::nanoseconds;

constexpr Nanoseconds to_duration(const timespec& time) {
  // Programs say "for ever" with seconds that would overflow.
  constexpr time_t limit = 4'000'000'000;
  return std::chrono::seconds(time.tv_sec > limit ? limit
                              : time.tv_sec < 0   ? -1
                                                  : time.tv_sec) +
         Nanoseconds(time.tv_nsec);
}

constexpr Seconds to_seconds(Nanoseconds duration) { return std::chrono::duration<Seconds>(duration).count(); }

constexpr timespec to_timespec(Nanoseconds time) {
  return {time.count() / std::nano::den, time.count() % std::nano::den};
}

// What a wall clock shows to this thread, or nothing if it shows the real time. It goes on from its
// real value at MPI_Init at the pace of simulated time, and from MPI_Finalize at the real pace again.
std::optional<Nanoseconds> shown_time(clockid_t clock);
// Returns what is left to sleep in reality, if anything.
std::optional<Nanoseconds> sleep_in_simulation(Nanoseconds duration);
// Among threads that call MPI, a loop that only yields sleeps instead, so that it keeps pace with them. False if
// the thread has to yield in reality.
bool yield_in_simulation();
// See client::spin().
void wait_in_spin(std::optional<Seconds> limit);
// See client::await_input(). Returns at once if this thread has to wait in reality.
void await_input_in_simulation(int descriptor);

// The C library's own clock_gettime.
int read_real_clock(clockid_t clock, timespec* time);
inline Nanoseconds real_time(clockid_t clock) {
  timespec time{};
  read_real_clock(clock, &time);
  return to_duration(time);
}

}  // namespace tutti::rank
