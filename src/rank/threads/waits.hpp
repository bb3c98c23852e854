#pragma once

#include "rank/threads/thread_table.hpp"

// A thread that waits for another goes on at the other's time.
namespace tutti::threads {

// Whether the caller's waits count. The rest is only for such a caller.
inline bool is_followed() { return this_thread != nullptr && is_simulated(); }

// These are not a guard object, since a thread that is cancelled in between unwinds through no code of this library's.
void begin_wait(const Wait& wait);
void end_wait(bool has_succeeded = true);
// Returns the time at which it runs out.
Seconds begin_timed_wait(Wait wait, Seconds duration);
// During one: whether the other threads are past that time, or have stopped outside MPI.
bool may_time_out();
// Whether another thread has ended it.
bool was_released();

// Before the caller ends the waits on the object: all of them, or the oldest.
enum class Waiters : bool { one, all };
void release(const void* object, Waiters waiters);
// Whether any thread waits for a mutex, which is all that an unlock has time to ask.
inline constinit std::atomic<int> mutex_waiters = 0;

// A semaphore keeps the times of its posts, for whoever takes them.
void note_post(const void* semaphore);
void take_post(const void* semaphore);

// So that a thread need not finish its simulated sleep before it is cancelled.
void note_cancellation(pthread_t thread);

}  // namespace tutti::threads
