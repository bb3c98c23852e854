#pragma once

#include "protocol/control_file.hpp"

namespace tutti::compute {

// The process's, which its stopwatches share.
denoise::Denoiser make_denoiser(protocol::Header& header);

// Measures the bursts of computation between a thread's MPI calls, in simulated seconds on a quiet core of its own.
// With computation off, all are zero.
class Stopwatch {
 public:
  Stopwatch(const protocol::LaunchConfig& config, protocol::Mailbox& mailbox, denoise::Denoiser& denoiser);

  // As an MPI call returns at `clock`. Unless the thread `is_alone`, its progress tells the engine nothing.
  void start(Seconds clock, bool is_alone);
  // As the next begins. `site` is the address that it returns to, or null. Only this needs no lock.
  void stop(const char* call, const void* site);
  Seconds charge();
  // Between charge() and start().
  void turn(bool on) { is_on_ = on; }
  // In the burst that has stopped.
  bool has_blocked() const { return has_blocked_; }
  // Before the call blocks for the last time: the least that charge() will give next.
  Seconds promise();
  // The simulated time that the program's own code takes inside a call.
  Seconds time(const auto& work) {
    if (!is_on_) return work(), 0;
    const std::int64_t before = thread_time();
    work();
    return to_seconds(std::max<std::int64_t>(0, thread_time() - before - cpu_clock_cost_)) * slowdown_;
  }

 private:
  static std::int64_t thread_time();
  static Seconds to_seconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) * 1e-9; }
  void synchronise();
  Seconds length_of_long_burst(std::int64_t wall);

  protocol::BurstStart& published_;
  denoise::Denoiser& denoiser_;
  bool is_on_;
  bool shares_core_;
  double slowdown_;
  Seconds shortest_burst_;
  std::int64_t wall_clock_cost_ = 0;
  std::int64_t cpu_clock_cost_ = 0;
  bool ranks_share_cores_;
  bool is_cold_ = false;
  std::uint64_t site_ = 0;
  const void* return_address_ = nullptr;
  denoise::Burst burst_{};
  bool has_blocked_ = false;

  // All in nanoseconds. The CPU clocks take a system call, so they are read only after a stretch that is long enough
  // for the thread to have lost its core.
  std::int64_t started_ = 0;
  std::int64_t stopped_ = 0;
  struct {
    std::int64_t wall, thread, process;
    long waits;  // times that the thread has blocked
  } synchronised_{};
};

}  // namespace tutti::compute
