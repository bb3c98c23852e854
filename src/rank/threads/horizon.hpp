#pragma once

#include <vector>

#include "rank/threads/thread_table.hpp"

// How far the rank's time may advance before one of the threads that are not parked could call MPI.
namespace tutti::threads {

struct Horizon {
  Seconds time = forever;
  bool is_computing = false;  // the thread that sets it
};

struct Outlook {
  Seconds wanted = forever;     // a horizon beyond it need not be exact
  Seconds too_soon = -1;        // nor one up to this
  bool any_may_call = true;     // otherwise a thread that has never called MPI or slept soon counts for nothing
  bool counts_timeouts = true;  // of timed waits
};

Horizon find_horizon(const Outlook& outlook);
// Whether nothing outside MPI can wake any thread but the caller.
bool others_are_stuck();

struct StuckThread {
  std::uint32_t number;
  const char* call;  // or null, if the wait is not one that the library sees
};
// Those that have called MPI or slept, and are outside it now.
std::vector<StuckThread> stuck_threads();

// OpenMP's parallel regions that are in progress.
inline constinit std::atomic<int> open_regions = 0;

}  // namespace tutti::threads
