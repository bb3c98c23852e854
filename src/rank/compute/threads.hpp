#pragma once

#include <pthread.h>

#include "support/units.hpp"

// The threads of a rank's process, and how far each has got in simulated time.
namespace tutti::compute {

// As pthread_create.
int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*), void* argument);

// What the threads other than the caller have done since the last time.
struct ThreadsWork {
  Seconds total = 0;   // of their CPU time
  int threads = 0;     // that have worked
  Seconds latest = 0;  // of the clocks of those that have worked
};
// Their work began no earlier than `clock`, and each CPU second takes `slowdown` simulated ones.
ThreadsWork take_other_threads_work(Seconds clock, double slowdown);
// The caller's CPU time so far has been accounted for.
void note_own_cpu_time(std::int64_t nanoseconds);
// The value last given there.
std::int64_t own_cpu_time_accounted();

// The burst that a thread has been in since its last MPI call.
struct OwnBurst {
  bool is_timed = false;
  std::uint64_t number = 0;
  std::int64_t correction = 0;  // to its CPU time, in nanoseconds
};
inline constinit thread_local OwnBurst own_burst;

// The caller is one of OpenMP's threads, and has worked so many nanoseconds more. Its other CPU time does not count.
void count_only_work_in_regions(std::int64_t nanoseconds);

// A thread that the caller has waited `waited` real seconds to join: the time before which it cannot have gone on.
Seconds take_joined_thread(pthread_t thread, Seconds clock, Seconds waited);

// Marks a real sleep of a thread whose sleeps are not simulated.
class RealSleep {
 public:
  explicit RealSleep(Seconds duration);
  RealSleep(const RealSleep&) = delete;
  RealSleep& operator=(const RealSleep&) = delete;
  ~RealSleep();
};

// Whether another thread is computing, or sleeping for a set time.
bool other_threads_are_busy();
// A simulated sleep takes no real time, but threads that compute meanwhile need some. With `and_sleep`, so do those
// that sleep.
void let_other_threads_work(Seconds duration, bool and_sleep);

}  // namespace tutti::compute
