#include "rank/clock/clock.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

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

constinit std::atomic<Phase> current_phase = Phase::not_started;
constinit std::atomic<Seconds> last_reading = 0;
constinit bool has_finalized = false;
constinit Nanoseconds finished_at{};  // on the real monotonic clock
constinit std::mutex link_mutex;
constinit thread_local int link_depth = 0;
constinit thread_local bool is_main_thread = false;

// Runs `use` unless the link is gone or in use. A clock must not wait for another thread's MPI call.
template <class Use>
bool try_link(const char* call, Use use) {
  if (phase() != Phase::running || link_depth > 0) return false;
  const std::unique_lock lock(link_mutex, std::try_to_lock);
  if (!lock || phase() != Phase::running) return false;
  ++link_depth;
  {
    const client::InCall in_call(call);
    use();
  }
  --link_depth;
  return true;
}

void leave_simulation() {
  if (phase() != Phase::running) return;
  finished_at = real_time(CLOCK_MONOTONIC);
  current_phase = Phase::finished;
}

Seconds to_seconds(Nanoseconds duration) { return std::chrono::duration<Seconds>(duration).count(); }

}  // namespace

Phase phase() { return current_phase.load(std::memory_order_acquire); }
bool in_main_thread() { return is_main_thread; }

void start_rank() {
  client::attach();
  // Whole microseconds, so that differences between readings of gettimeofday repeat from run to run.
  for (WallClock& clock : wall_clocks)
    clock.at_time_zero = std::chrono::ceil<std::chrono::microseconds>(real_time(clock.id));
  pthread_atfork(nullptr, nullptr, leave_simulation);
  is_main_thread = true;
  current_phase = Phase::running;
}

void finish_rank() {
  const LinkUse use("MPI_Finalize");
  client::finalize();
  has_finalized = true;
  leave_simulation();
}

LinkUse::Lock::Lock() {
  if (link_depth++ == 0) link_mutex.lock();
}

LinkUse::Lock::~Lock() {
  if (link_depth == 1) link_mutex.unlock();
  --link_depth;
}

Seconds simulated_time() {
  try_link("MPI_Wtime", [] { last_reading.store(client::read_clock(), std::memory_order_relaxed); });
  if (phase() != Phase::finished) return last_reading;
  // From here on it runs like a real clock, which stands still while the engine finds out where it starts.
  static const Seconds offset = [] {
    const Seconds since = to_seconds(real_time(CLOCK_MONOTONIC) - finished_at);
    const Seconds start = has_finalized ? client::final_clock() : last_reading.load();
    return start + since - to_seconds(real_time(CLOCK_MONOTONIC));
  }();
  return offset + to_seconds(real_time(CLOCK_MONOTONIC));
}

std::optional<Nanoseconds> shown_time(clockid_t id) {
  if (!is_main_thread || link_depth > 0) return std::nullopt;
  const auto clock =
      std::ranges::find_if(wall_clocks, [id](const WallClock& c) { return id == c.id || id == c.coarse_id; });
  if (clock == wall_clocks.end()) return std::nullopt;
  return clock->at_time_zero + std::chrono::round<Nanoseconds>(std::chrono::duration<Seconds>(simulated_time()));
}

bool sleep_in_simulation(Nanoseconds duration) {
  return is_main_thread && try_link("sleep", [duration] { client::sleep(std::max(to_seconds(duration), 0.0)); });
}

}  // namespace tutti::rank
