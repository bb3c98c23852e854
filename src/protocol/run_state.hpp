#pragma once

#include <atomic>

#include "protocol/futex.hpp"

// Who owns a mailbox, and every transition between the states: see the table in docs/architecture.md.
namespace tutti::protocol {

// None is zero, so that memory which a stray write has cleared is noticed.
enum class RunState : std::uint32_t {
  running = 1,  // the thread may append commands
  blocked,      // the engine may write replies
  asleep,       // the same, and the thread needs a futex to wake it
};

// What the engine sleeps on.
struct alignas(64) EngineSignal {
  std::atomic<std::int32_t> running;  // threads
  std::atomic<std::int32_t> wake_at;  // the value of `running` that it waits for, or -1
  std::atomic<std::uint32_t> futex;
  std::atomic<std::uint32_t> alarms;  // counts aborts, deaths and signals
};

inline void wake_engine(EngineSignal& engine) {
  ++engine.futex;
  futex_wake(engine.futex);
}

inline void raise_alarm(EngineSignal& engine) {
  ++engine.alarms;
  wake_engine(engine);
}

// The thread's end: running -> blocked -> perhaps asleep. Returns when it is running again.
inline void block(std::atomic<RunState>& state, EngineSignal& engine, Spinner* spinner) {
  state = RunState::blocked;
  if (--engine.running == engine.wake_at) wake_engine(engine);
  if (spinner != nullptr && spinner->spin_until([&] { return state == RunState::running; })) return;
  RunState seen = RunState::blocked;
  state.compare_exchange_strong(seen, RunState::asleep);
  while ((seen = state) != RunState::running) futex_wait(state, seen);
}

// The engine's end: blocked or asleep -> running.
inline void unblock(std::atomic<RunState>& state, EngineSignal& engine, bool will_block_again = true) {
  if (will_block_again) ++engine.running;
  if (state.exchange(RunState::running) == RunState::asleep) futex_wake(state);
}

// Has the engine sleep until at most `running` threads run, or there is an alarm after `alarms_seen`.
// Returns false if the time, which is under a second, ran out.
inline bool sleep_until(EngineSignal& engine, std::int32_t running, std::uint32_t alarms_seen,
                        std::chrono::nanoseconds longest) {
  const std::uint32_t seen = engine.futex;
  const timespec timeout{0, longest.count()};
  engine.wake_at = running;
  const bool in_time =
      engine.running <= running || engine.alarms != alarms_seen || futex_wait(engine.futex, seen, &timeout);
  engine.wake_at = -1;
  return in_time;
}

}  // namespace tutti::protocol
