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

constinit std::atomic<InitState> current_state = InitState::not_started;
constinit std::atomic<Seconds> last_reading = 0;
constinit Nanoseconds finished_at{};  // on the real monotonic clock
constinit std::mutex client_mutex;
constinit thread_local int client_depth = 0;
constinit thread_local bool is_main_thread = false;

// Runs `use` unless the client is gone or in use. A clock must not wait for another thread's MPI call.
template <class Use>
bool try_client(const char* call, Use use) {
  if (init_state() != InitState::running || client_depth > 0) return false;
  const std::unique_lock lock(client_mutex, std::try_to_lock);
  if (!lock || init_state() != InitState::running) return false;
  ++client_depth;
  {
    const client::InCall in_call(call, nullptr);
    use();
  }
  --client_depth;
  return true;
}

void leave_simulation() {
  if (init_state() != InitState::running) return;
  finished_at = real_time(CLOCK_MONOTONIC);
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
  pthread_atfork(nullptr, nullptr, leave_simulation);
  is_main_thread = true;
  current_state = InitState::running;
}

void finish_rank() {
  const ClientUse use("MPI_Finalize", __builtin_return_address(0));
  client::finalize();
  last_reading = client::present_clock();
  leave_simulation();
}

ClientUse::Lock::Lock() {
  if (client_depth++ == 0) client_mutex.lock();
}

ClientUse::Lock::~Lock() {
  if (client_depth == 1) client_mutex.unlock();
  --client_depth;
}

Seconds simulated_time() {
  try_client("MPI_Wtime", [] { last_reading.store(client::read_clock(), std::memory_order_relaxed); });
  if (init_state() != InitState::finished) return last_reading;
  return last_reading + to_seconds(real_time(CLOCK_MONOTONIC) - finished_at);
}

std::optional<Nanoseconds> shown_time(clockid_t id) {
  if (!is_main_thread || client_depth > 0) return std::nullopt;
  const auto clock =
      std::ranges::find_if(wall_clocks, [id](const WallClock& c) { return id == c.id || id == c.coarse_id; });
  if (clock == wall_clocks.end()) return std::nullopt;
  return clock->at_time_zero + std::chrono::round<Nanoseconds>(std::chrono::duration<Seconds>(simulated_time()));
}

bool sleep_in_simulation(Nanoseconds duration) {
  return is_main_thread && try_client("sleep", [duration] { client::sleep(std::max(to_seconds(duration), 0.0)); });
}

bool is_using_client() { return client_depth > 0; }

void wait_in_spin(std::optional<Seconds> limit) {
  try_client("a spin on a window", [limit] { client::spin(limit); });
}

void await_input_in_simulation(int descriptor) {
  if (is_main_thread) try_client("accept", [descriptor] { client::await_input(descriptor); });
}

void note_new_thread() {
  if (is_main_thread) try_client("pthread_create", [] {});
}

void note_joined_thread(pthread_t thread, Nanoseconds waited) {
  if (is_main_thread) try_client("pthread_join", [&] { client::join_thread(thread, to_seconds(waited)); });
}

}  // namespace tutti::rank
