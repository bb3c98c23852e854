// The C library's clocks, sleeps and timed waits, as a rank's threads see them. Other processes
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
#include "rank/interposing.hpp"
#include "rank/threads/waits.hpp"

namespace tutti::rank {
namespace {

bool is_valid(const timespec* time) {
  return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < std::nano::den;
}

using threads::Wait;

bool has_timed_out(auto result) { return result == ETIMEDOUT || (result == -1 && errno == ETIMEDOUT); }

// Beside other threads it runs out in simulated time, however much real time that takes. `wait_for` waits in reality.
// Returns its result, and whether the time has come.
template <class WaitFor>
auto wait_among_threads(const Wait& wait, Nanoseconds duration, WaitFor wait_for) {
  using namespace std::chrono_literals;
  const Seconds timeout = begin_timed_wait(wait, to_seconds(duration));
  const Nanoseconds real_end = real_time(CLOCK_MONOTONIC) + duration;
  // Its signal would be lost between two waits, so a broadcast wakes it when the time has come.
  const bool is_condition = wait.kind == Wait::Kind::condition;
  for (Nanoseconds slice = 100us;; slice = std::min<Nanoseconds>(2 * slice, 10ms)) {
    auto result = wait_for(is_condition ? duration : std::min(slice, duration));
    const int error = errno;
    if (is_condition && result == 0 && threads::present >= timeout && !threads::was_released()) result = ETIMEDOUT;
    const bool is_unsatisfied = has_timed_out(result);
    const bool is_late = is_unsatisfied && real_time(CLOCK_MONOTONIC) >= real_end;
    const bool is_due = is_unsatisfied && (threads::present >= timeout || duration == 0ns ||
                                           (is_late && (!threads::is_simulated() || threads::may_time_out())));
    if (is_unsatisfied && !is_due && !is_condition) continue;
    threads::end_wait(!is_unsatisfied);
    // A short wait is taken for a way to share a lock, as of Python's interpreter, which needs its timeout.
    if (is_unsatisfied && !is_due && duration > 20ms) result = 0;
    errno = error;
    return std::pair(result, is_due);
  }
}

// The kernel knows only real time, so a deadline becomes the same distance from the real present. A wait that times
// out has taken until the deadline in simulated time as well, or the program would find itself early and wait again.
template <class Really>
auto wait_until(const Wait& wait, clockid_t clock, const timespec* deadline, Really really) {
  const auto now = is_valid(deadline) ? shown_time(clock) : std::nullopt;
  if (!now) return really(deadline);
  const Nanoseconds left = std::max(to_duration(*deadline) - *now, Nanoseconds(0));
  const auto wait_for = [&](Nanoseconds duration) {
    const timespec real_deadline = to_timespec(real_time(clock) + duration);
    return really(&real_deadline);
  };
  const auto wait_alone = [&] {
    const auto result = wait_for(left);
    return std::pair(result, has_timed_out(result));
  };
  const auto [result, is_due] = threads::is_followed() ? wait_among_threads(wait, left, wait_for) : wait_alone();
  const int error = errno;
  if (const Nanoseconds rest = is_due ? to_duration(*deadline) - *shown_time(clock) : Nanoseconds(0); rest.count() > 0)
    sleep_in_simulation(rest);
  errno = error;
  return result;
}

template <class Function, class Object, class... Arguments>
int timed(Function* function, const char* call, clockid_t clock, const timespec* deadline, Object object,
          Arguments... arguments) {
  constexpr Wait::Kind kind = std::is_same_v<Object, pthread_cond_t*> ? Wait::Kind::condition
                              : std::is_same_v<Object, pthread_t>     ? Wait::Kind::join
                                                                      : Wait::Kind::other;
  const int result =
      wait_until({kind, call, reinterpret_cast<void*>(object)}, clock, deadline,
                 [&](const timespec* real_deadline) { return function(object, arguments..., real_deadline); });
  if constexpr (std::is_same_v<Object, sem_t*>) {
    if (result == 0 && threads::is_followed()) threads::take_post(object);
  }
  return result;
}

// A condition variable does not tell its clock, but the two that it can have are decades apart.
clockid_t clock_of(const timespec* deadline) {
  return to_duration(*deadline) > real_time(CLOCK_REALTIME) / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

// Returns false if all of it has to be slept in reality.
bool sleep_for(Nanoseconds duration) {
  const std::optional<Nanoseconds> left = sleep_in_simulation(duration);
  if (left == duration) return false;
  const timespec rest = to_timespec(left.value_or(Nanoseconds(0)));
  if (left) TUTTI_REAL(nanosleep)(&rest, nullptr);
  pthread_testcancel();
  return true;
}

// The C++ library's atomics, futures and barriers, and Rust's locks, go to the kernel themselves.
long use_futex(void* word, int operation, long count, const timespec* timeout, const auto& really) {
  const int command = operation & FUTEX_CMD_MASK;
  const Wait wait{Wait::Kind::other, nullptr, word};
  if (command == FUTEX_WAIT_BITSET && timeout != nullptr)
    return wait_until(wait, (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC, timeout,
                      really);
  if (!threads::is_followed()) return really(timeout);
  if (command == FUTEX_WAKE)
    threads::release(word, static_cast<int>(count) == 1 ? threads::Waiters::one : threads::Waiters::all);
  if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) return really(timeout);
  begin_wait(wait);
  const long result = really(timeout);
  threads::end_wait();
  return result;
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

unsigned sleep(unsigned seconds) { return sleep_for(std::chrono::seconds(seconds)) ? 0 : TUTTI_REAL(sleep)(seconds); }

int usleep(useconds_t microseconds) {
  return sleep_for(std::chrono::microseconds(microseconds)) ? 0 : TUTTI_REAL(usleep)(microseconds);
}

int sched_yield() noexcept { return yield_in_simulation() ? 0 : TUTTI_REAL(sched_yield)(); }

int nanosleep(const timespec* duration, timespec* left) {
  return is_valid(duration) && sleep_for(to_duration(*duration)) ? 0 : TUTTI_REAL(nanosleep)(duration, left);
}

int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  const auto now = is_valid(time) ? shown_time(clock) : std::nullopt;
  if (!now) return TUTTI_REAL(clock_nanosleep)(clock, flags, time, left);
  const Nanoseconds duration =
      std::max(to_duration(*time) - (flags & TIMER_ABSTIME ? *now : Nanoseconds(0)), Nanoseconds(0));
  const timespec relative = to_timespec(duration);
  return sleep_for(duration) ? 0 : TUTTI_REAL(clock_nanosleep)(clock, 0, &relative, left);
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* deadline) {
  return timed(TUTTI_REAL(pthread_cond_timedwait), __func__, clock_of(deadline), deadline, condition, mutex);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  return timed(TUTTI_REAL(pthread_cond_clockwait), __func__, clock, deadline, condition, mutex, clock);
}

int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* deadline) {
  return timed(TUTTI_REAL(pthread_timedjoin_np), __func__, CLOCK_REALTIME, deadline, thread, result);
}

int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock, const timespec* deadline) {
  return timed(TUTTI_REAL(pthread_clockjoin_np), __func__, clock, deadline, thread, result, clock);
}

long syscall(long number, ...) noexcept {
  std::array<long, 6> words{};
  std::va_list arguments;
  va_start(arguments, number);
  for (long& word : words) word = va_arg(arguments, long);
  va_end(arguments);
  const auto call = [&](const timespec* timeout) {
    return TUTTI_REAL(syscall)(number, words[0], words[1], words[2], timeout, words[4], words[5]);
  };
  const auto* fourth = reinterpret_cast<const timespec*>(words[3]);
  if (number != SYS_futex) return call(fourth);
  return use_futex(reinterpret_cast<void*>(words[0]), static_cast<int>(words[1]), words[2], fourth, call);
}

// Each way to take a lock or semaphore comes with a deadline on the wall clock, and with one on a given clock.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TUTTI_TIMED_PAIR(Object, timed_function, clock_function, exceptions)                 \
  int timed_function(Object* object, const timespec* deadline) exceptions {                  \
    return timed(TUTTI_REAL(timed_function), __func__, CLOCK_REALTIME, deadline, object);    \
  }                                                                                          \
  int clock_function(Object* object, clockid_t clock, const timespec* deadline) exceptions { \
    return timed(TUTTI_REAL(clock_function), __func__, clock, deadline, object, clock);      \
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
