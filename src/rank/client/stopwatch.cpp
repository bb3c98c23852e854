#include "rank/client/stopwatch.hpp"

#include <sys/single_threaded.h>

#include <algorithm>

#include "protocol/cpu_clock.hpp"

namespace tutti::client {

void Stopwatch::open(protocol::Mailbox& mailbox, const protocol::LocalCosts& costs) {
  mailbox_ = &mailbox;
  timer_nanoseconds_ = costs.timer_nanoseconds;
  shortest_burst_ = costs.shortest_burst;
}

Stopwatch::Reading Stopwatch::read() {
  const std::int64_t thread = protocol::cpu_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  return {thread, __libc_single_threaded ? thread : protocol::cpu_nanoseconds(CLOCK_PROCESS_CPUTIME_ID),
          pthread_self()};
}

void Stopwatch::start(Seconds clock) {
  mailbox_->burst_clock.store(clock, std::memory_order_release);
  started_ = read();
  mailbox_->burst_nanoseconds.store(started_.process_nanoseconds, std::memory_order_release);
}

// Threads share the rank's cores: a burst lasts as long as its own thread works, or as all threads' work takes on them.
Seconds Stopwatch::stop() {
  mailbox_->burst_nanoseconds = -1;
  const Reading now = read();
  const std::int64_t own = now.thread == started_.thread ? now.thread_nanoseconds - started_.thread_nanoseconds : 0;
  const double shared =
      static_cast<double>(now.process_nanoseconds - started_.process_nanoseconds) / std::max(1.0, mailbox_->cores);
  const Seconds burst = (std::max(static_cast<double>(own), shared) - static_cast<double>(timer_nanoseconds_)) * 1e-9;
  return burst > shortest_burst_ ? burst * mailbox_->seconds_per_cpu_second : 0;
}

}  // namespace tutti::client
