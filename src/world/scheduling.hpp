#pragma once

#include <chrono>

#include "world/mailboxes.hpp"

// How the kernel is asked to schedule the ranks. Those that do not spin start as batch processes, so that waking one
// does not interrupt the engine or another rank.
namespace tutti {

// For the process that starts a line, whose ranks inherit it.
void schedule_line(const wire::Header& header, int line);

// A batch process that wakes also waits out the time slice of any other program, which makes a run many times slower.
// This notices it, as long waits in which the run hardly uses a core, and tells the ranks to become ordinary processes.
class StarvationWatch {
 public:
  StarvationWatch(const Mailboxes& mailboxes, Rank ranks) : mailboxes_(mailboxes), ranks_(ranks) {}

  // Each time the engine has slept.
  void note_nap();

 private:
  struct Sample {
    std::chrono::steady_clock::time_point time;
    std::chrono::nanoseconds cpu_time{};
    Rank living = -1;  // the ranks that are counted in it; -1 while some are still starting
  };

  Sample take_sample() const;

  const Mailboxes& mailboxes_;
  Rank ranks_;
  Sample last_{std::chrono::steady_clock::now()};
  std::int64_t naps_ = 0;  // since then
};

}  // namespace tutti
