#pragma once

#include <pthread.h>

#include "protocol/control_file.hpp"

namespace tutti::compute {

// Measures the bursts of computation between a rank's MPI calls, in simulated seconds on quiet cores of the rank's own.
// With computation off, all are zero.
class Stopwatch {
 public:
  Stopwatch(protocol::Header& header, protocol::Mailbox& mailbox);

  // As an MPI call returns at `clock`, and as the next begins. `site` is the address that the next returns to, or null.
  void start(Seconds clock);
  Seconds stop(Seconds clock, const char* call, const void* site);
  // Between stop() and start().
  void turn(bool on) { is_on_ = on; }
  // Before the call blocks for the last time: the least that stop() will give next.
  Seconds promise();
  // Before start(): how much longer the rank's cores need for what other threads did during the call.
  Seconds work_beside_call(Seconds clock);
  // The simulated time that the program's own code takes inside a call.
  Seconds time(const auto& work) {
    if (!is_on_) return work(), 0;
    const std::int64_t before = thread_time();
    work();
    return to_seconds(std::max<std::int64_t>(0, thread_time() - before - cpu_clock_cost_)) * slowdown_;
  }

  protocol::ComputationFields totals() const { return {denoiser_.measured(), denoiser_.discounted(), most_threads_}; }

 private:
  static std::int64_t thread_time();
  static Seconds to_seconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) * 1e-9; }
  void synchronise();
  Seconds length_of_long_burst(Seconds clock, std::int64_t wall);

  protocol::BurstStart& published_;
  denoise::Denoiser denoiser_;
  bool is_on_;
  bool shares_core_;
  double slowdown_;
  double cores_;
  Seconds shortest_burst_;
  std::int64_t wall_clock_cost_ = 0;
  std::int64_t cpu_clock_cost_ = 0;
  bool ranks_share_cores_;
  bool is_cold_ = false;
  std::uint64_t site_ = 0;
  const void* return_address_ = nullptr;
  Seconds call_began_ = 0;
  int most_threads_ = 1;

  // All in nanoseconds. The CPU clocks take a system call, so they are read only after a stretch that is long enough
  // for the thread to have lost its core.
  std::int64_t started_ = 0;
  std::int64_t stopped_ = 0;
  struct {
    std::int64_t wall, thread, process;
    long waits;  // times that the thread has blocked
    pthread_t id;
  } synchronised_{};
};

}  // namespace tutti::compute
