#pragma once

#include <pthread.h>

#include "protocol/control_file.hpp"

namespace tutti::compute {

// Measures the bursts of computation between a rank's MPI calls, in simulated seconds on cores of the rank's own.
// With computation off, all are zero.
class Stopwatch {
 public:
  Stopwatch(const protocol::LaunchConfig& config, protocol::Mailbox& mailbox);

  // As an MPI call returns at `clock`, and as the next begins.
  void start(Seconds clock);
  Seconds stop(Seconds clock);
  // Before start(): how much longer the rank's cores need for what other threads did during the call.
  Seconds work_beside_call(Seconds clock);
  // The simulated time that the program's own code takes inside a call.
  Seconds time(const auto& work) {
    if (!is_on_) return work(), 0;
    const std::int64_t before = thread_time();
    work();
    return simulated(thread_time() - before - cpu_clock_cost_);
  }

 private:
  static std::int64_t thread_time();
  Seconds simulated(std::int64_t nanoseconds) const;
  void synchronise();

  protocol::BurstStart& published_;
  bool is_on_;
  double slowdown_;
  double cores_;
  Seconds shortest_burst_;
  std::int64_t wall_clock_cost_ = 0;
  std::int64_t cpu_clock_cost_ = 0;

  // All in nanoseconds. The CPU clocks take a system call, so they are read only after a stretch that is long enough
  // for the thread to have lost its core.
  std::int64_t started_ = 0;
  std::int64_t stopped_ = 0;
  struct {
    std::int64_t wall, thread, process;
    long waits;  // times that the thread has blocked
    pthread_t id;
  } synchronised_{};
  Seconds call_began_ = 0;
};

}  // namespace tutti::compute
