// The C library's clocks, sleeps and timed waits, as a rank's main thread sees them. All other threads and processes
// go straight through to the real ones.

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>

#include "rank/clock/clock.hpp"
#include "rank/compute/threads.hpp"
#include "rank/interposing.hpp"

namespace tutti::rank {
namespace {

bool is_valid(const timespec* time) {
  return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < std::nano::den;
}

// The kernel knows only real time, so a deadline becomes the same distance from the real present. A wait that times
// out has taken until the deadline in simulated time as well, or the program would find itself early and wait again.
template <class Wait>
auto wait_until(clockid_t clock, const timespec* deadline, Wait wait) {
  const auto now = is_valid(deadline) ? shown_time(clock) : std::nullopt;
  if (!now) return wait(deadline);
  const Nanoseconds left = std::max(to_duration(*deadline) - *now, Nanoseconds(0));
  const timespec real_deadline = to_timespec(real_time(clock) + left);
  const auto result = wait(&real_deadline);
  const int error = errno;
  if (result == ETIMEDOUT || (result == -1 && error == ETIMEDOUT))
    sleep_in_simulation(to_duration(*deadline) - *shown_time(clock));
  errno = error;
  return result;
}

template <class Function, class... Arguments>
int timed(Function* wait, clockid_t clock, const timespec* deadline, Arguments... arguments) {
  return wait_until(clock, deadline, [&](const timespec* real_deadline) { return wait(arguments..., real_deadline); });
}

// A condition variable does not tell its clock, but the two that it can have are decades apart.
clockid_t clock_of(const timespec* deadline) {
  return to_duration(*deadline) > real_time(CLOCK_REALTIME) / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

auto sleep_for(Nanoseconds duration, const auto& sleep_really) -> decltype(sleep_really()) {
  if (sleep_in_simulation(duration)) return 0;
  const compute::RealSleep sleep(to_seconds(duration));
  return sleep_really();
}

}  // namespace

int read_real_clock(clockid_t clock, timespec* time) { return TUTTI_REAL(clock_gettime)(clock, time); }

}  // namespace tutti::rank

using namespace tutti::rank;

#pragma GCC visibility push(default)
extern "C" {

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto shown = shown_time(clock);
  if (!shown) return read_real_clock(clock, time);
  *time = to_timespec(*shown);
  return 0;
}

int timespec_get(timespec* time, int base) noexcept {
  return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

#if __GLIBC_PREREQ(2, 31)
using TimeZone = void;
#else
using TimeZone = struct timezone;
#endif

int gettimeofday(timeval* time, TimeZone* zone) noexcept {
  const int result = TUTTI_REAL(gettimeofday)(time, zone);
  timeval* volatile optional = time;  // declared as never null, though it may be
  if (const auto shown = optional ? shown_time(CLOCK_REALTIME) : std::nullopt) {
    const timespec now = to_timespec(*shown);
    *time = {now.tv_sec, now.tv_nsec / 1000};
  }
  return result;
}

time_t time(time_t* copy) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (copy) *copy = now.tv_sec;
  return now.tv_sec;
}

unsigned sleep(unsigned seconds) {
  return sleep_for(std::chrono::seconds(seconds), [&] { return TUTTI_REAL(sleep)(seconds); });
}

int usleep(useconds_t microseconds) {
  return sleep_for(std::chrono::microseconds(microseconds), [&] { return TUTTI_REAL(usleep)(microseconds); });
}

int nanosleep(const timespec* duration, timespec* left) {
  const auto really = [&] { return TUTTI_REAL(nanosleep)(duration, left); };
  return is_valid(duration) ? sleep_for(to_duration(*duration), really) : really();
}

int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  const auto now = is_valid(time) ? shown_time(clock) : std::nullopt;
  if (!now) {
    const Nanoseconds from = (flags & TIMER_ABSTIME) != 0 ? real_time(clock) : Nanoseconds(0);
    const tutti::compute::RealSleep sleep(is_valid(time) ? to_seconds(to_duration(*time) - from) : 0);
    return TUTTI_REAL(clock_nanosleep)(clock, flags, time, left);
  }
  const Nanoseconds duration =
      std::max(to_duration(*time) - (flags & TIMER_ABSTIME ? *now : Nanoseconds(0)), Nanoseconds(0));
  const timespec relative = to_timespec(duration);
  return sleep_in_simulation(duration) ? 0 : TUTTI_REAL(clock_nanosleep)(clock, 0, &relative, left);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
                   void* argument) noexcept {
  note_new_thread();
  return tutti::compute::create_thread(thread, attributes, start, argument);
}

int pthread_join(pthread_t thread, void** result) {
  const Nanoseconds before = real_time(CLOCK_MONOTONIC);
  const int error = TUTTI_REAL(pthread_join)(thread, result);
  if (error == 0) note_joined_thread(thread, real_time(CLOCK_MONOTONIC) - before);
  return error;
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* deadline) {
  return timed(TUTTI_REAL(pthread_cond_timedwait), clock_of(deadline), deadline, condition, mutex);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  return timed(TUTTI_REAL(pthread_cond_clockwait), clock, deadline, condition, mutex, clock);
}

int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* deadline) {
  return timed(TUTTI_REAL(pthread_timedjoin_np), CLOCK_REALTIME, deadline, thread, result);
}

int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock, const timespec* deadline) {
  return timed(TUTTI_REAL(pthread_clockjoin_np), clock, deadline, thread, result, clock);
}

// The C++ library's futures, and Rust's locks, take their deadlines to the kernel themselves.
long syscall(long number, ...) noexcept {
  std::array<long, 6> words{};
  std::va_list arguments;
  va_start(arguments, number);
  for (long& word : words) word = va_arg(arguments, long);
  va_end(arguments);
  const auto call = [&](const timespec* fourth) {
    return TUTTI_REAL(syscall)(number, words[0], words[1], words[2], fourth, words[4], words[5]);
  };
  const auto* deadline = reinterpret_cast<const timespec*>(words[3]);
  if (number != SYS_futex || (static_cast<int>(words[1]) & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET) return call(deadline);
  return wait_until(words[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, deadline, call);
}

// Each way to take a lock or semaphore comes with a deadline on the wall clock, and with one on a given clock.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TUTTI_TIMED_PAIR(Object, timed_function, clock_function, exceptions)                 \
  int timed_function(Object* object, const timespec* deadline) exceptions {                  \
    return timed(TUTTI_REAL(timed_function), CLOCK_REALTIME, deadline, object);              \
  }                                                                                          \
  int clock_function(Object* object, clockid_t clock, const timespec* deadline) exceptions { \
    return timed(TUTTI_REAL(clock_function), clock, deadline, object, clock);                \
  }

TUTTI_TIMED_PAIR(sem_t, sem_timedwait, sem_clockwait, noexcept(false))
TUTTI_TIMED_PAIR(pthread_mutex_t, pthread_mutex_timedlock, pthread_mutex_clocklock, noexcept)
TUTTI_TIMED_PAIR(pthread_rwlock_t, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock, noexcept)
TUTTI_TIMED_PAIR(pthread_rwlock_t, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock, noexcept)
// NOLINTEND(bugprone-macro-parentheses)

}  // extern "C"
#pragma GCC visibility pop

#undef TUTTI_TIMED_PAIR
#undef TUTTI_REAL
