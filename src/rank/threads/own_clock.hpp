#pragma once

#include "rank/threads/thread_table.hpp"

// The calling thread's clock, as it goes in and out of MPI calls.
namespace tutti::threads {

struct Arrival {
  Moment time;
  Seconds own_work;  // since its last call
  int workers;       // other threads that have computed since any thread's last call
};

// From now on its CPU time is the library's.
void stop_computing();
// Ends a burst in which the stopwatch found so much `work`, or which it did not time. If the thread `has_blocked` in a
// way that the library did not see, that was presumably for the last of the others.
Arrival arrive(Seconds work, bool has_blocked);
// Begins one.
void depart(const Moment& time);

// For a thread that does not take a turn. Reading takes `cost`, and more in a long loop with computation off.
Seconds read_own_clock(Seconds cost);

}  // namespace tutti::threads
