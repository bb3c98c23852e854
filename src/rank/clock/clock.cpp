#include "rank/clock/clock.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "rank/threads/thread_table.hpp"

namespace tutti::rank {
namespace {

struct WallClock {
  clockid_t id;
  clockid_t coarse_id;
  Nanoseconds at_time_zero{};
};

constinit std::array<WallClock, 5> wall_clocks = {{{CLOCK_REALTIME, CLOCK_REALTIME_COARSE},
                                                   {CLOCK_MONOTONIC, CLOCK_MONOTONIC_COARSE},
                                                   {CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC_RAW},
                                                   {CLOCK_BOOTTIME, CLOCK_BOOTTIME},
                                                   {CLOCK_TAI, CLOCK_TAI}}};

constinit std::atomic<InitState> current_state = InitState::not_started;
constinit thread_local Seconds last_reading = 0;
constinit Seconds final_reading = 0;
constinit Nanoseconds finished_at{};  // on the real monotonic clock
constinit thread_local bool is_main_thread = false;

bool may_use_client() { return init_state() == InitState::running && !threads::InLibrary::is_caller(); }

void try_client(const char* call, const auto& use) {
  if (!may_use_client()) return;
  const client::InCall in_call(call, nullptr, client::InCall::Need::turn_unless_finalized);
  if (in_call.has_turn()) use();
}

void leave_simulation() {
  if (init_state() != InitState::running) return;
  final_reading = std::max(last_reading, client::present_clock());
  finished_at = real_time(CLOCK_MONOTONIC);
  threads::stop_clocks();
  current_state = InitState::finished;
}

}  // namespace

InitState init_state() { return current_state.load(std::memory_order_acquire); }
bool in_main_thread() { return is_main_thread; }

void start_rank(bool wants_threads) {
  client::attach(wants_threads);
  // Whole microseconds, so that differences between readings of gettimeofday repeat from run to run.
  for (WallClock& clock : wall_clocks)
    clock.at_time_zero = std::chrono::ceil<std::chrono::microseconds>(real_time(clock.id));
  pthread_atfork(nullptr, nullptr, [] { leave_simulation(), threads::LibraryLock::break_open(); });
  is_main_thread = true;
  current_state = InitState::running;
}

void finish_rank() {
  const ClientUse use("MPI_Finalize", __builtin_return_address(0));
  client::finalize();
  leave_simulation();
}

Seconds simulated_time() {
  if (may_use_client()) return last_reading = client::read_clock();
  if (init_state() != InitState::finished) return last_reading;
  return std::max(last_reading, final_reading + to_seconds(real_time(CLOCK_MONOTONIC) - finished_at));
}

std::optional<Nanoseconds> shown_time(clockid_t id) {
  if (init_state() == InitState::not_started || threads::InLibrary::is_caller()) return std::nullopt;
  const auto clock =
      std::ranges::find_if(wall_clocks, [id](const WallClock& c) { return id == c.id || id == c.coarse_id; });
  if (clock == wall_clocks.end()) return std::nullopt;
  return clock->at_time_zero + std::chrono::round<Nanoseconds>(std::chrono::duration<Seconds>(simulated_time()));
}

std::optional<Nanoseconds> sleep_in_simulation(Nanoseconds duration) {
  if (!may_use_client() || threads::has_ended()) return duration;
  const Seconds left = client::sleep(std::max(to_seconds(duration), 0.0));
  return left > 0 ? std::optional(std::chrono::ceil<Nanoseconds>(std::chrono::duration<Seconds>(left))) : std::nullopt;
}

bool yield_in_simulation() {
  constexpr Nanoseconds longest_round = std::chrono::microseconds(20);
  constexpr int rounds_before_sleep = 2;
  static constinit thread_local struct {
    std::uint64_t burst;
    Nanoseconds cpu_time;
    int rounds;
  } loop{};
  if (!may_use_client() || threads::own_burst.number == 0 || !client::has_several_callers()) return false;
  const bool goes_on =
      loop.burst == threads::own_burst.number && real_time(CLOCK_THREAD_CPUTIME_ID) - loop.cpu_time < longest_round;
  const int rounds = goes_on ? std::min(loop.rounds + 1, 1000) : 0;
  if (rounds >= rounds_before_sleep) sleep_in_simulation(rounds * Nanoseconds(100));
  loop = {threads::own_burst.number, real_time(CLOCK_THREAD_CPUTIME_ID), rounds};
  return true;
}

void wait_in_spin(std::optional<Seconds> limit) {
  try_client("a spin on a window", [limit] { client::spin(limit); });
}

void await_input_in_simulation(int descriptor) {
  if (is_main_thread) try_client("accept", [descriptor] { client::await_input(descriptor); });
}

}  // namespace tutti::rank
