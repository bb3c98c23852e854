#pragma once

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>

// Waiting between processes, which std::atomic::wait does not offer.
namespace tutti::protocol {

using Bell = std::atomic<std::uint32_t>;

// Returns minus the error, if any. After a process switch each page of code costs a miss, so this spares the C
// library's.
inline long call_futex(Bell& bell, int operation, std::uint32_t value, const timespec* longest = nullptr) {
#ifdef __x86_64__
  long result = SYS_futex;
  asm volatile("mov %4, %%r10; syscall"
               : "+a"(result)
               : "D"(&bell), "S"(operation), "d"(value), "r"(longest)
               : "rcx", "r10", "r11", "memory");
  return result;
#else
  return syscall(SYS_futex, &bell, operation, value, longest) < 0 ? -errno : 0;
#endif
}

// Sleeps unless the bell has been rung since it read `heard`.
inline void await_ring(Bell& bell, std::uint32_t heard) { call_futex(bell, FUTEX_WAIT, heard); }

// Returns false if the time ran out.
inline bool await_ring(Bell& bell, std::uint32_t heard, std::chrono::nanoseconds under_a_second) {
  const timespec longest{0, under_a_second.count()};
  return call_futex(bell, FUTEX_WAIT, heard, &longest) != -ETIMEDOUT;
}

inline void ring(Bell& bell, int most_sleepers = 1) {
  ++bell;
  call_futex(bell, FUTEX_WAKE, static_cast<std::uint32_t>(most_sleepers));
}

// For about as long as a system call takes.
bool glance_until(const auto& done) {
  constexpr int most_looks = 1000;
  for (int look = 0; look < most_looks; ++look) {
    if (done()) return true;
  }
  return false;
}

// Waits briefly without sleeping, which saves the kernel's costly wake-up. On a busy machine each yield would give
// away a whole time slice, so after a long wait it gives up spinning for a while.
class Spinner {
 public:
  bool spin_until(const auto& done) {
    using namespace std::chrono_literals;
    if (glance_until(done)) return true;
    if (rest_ > 0) return --rest_, false;
    const auto start = std::chrono::steady_clock::now();
    std::chrono::nanoseconds spent{};
    for (; spent < 100us && !done(); spent = std::chrono::steady_clock::now() - start) sched_yield();
    constexpr int longest_rest = 4096;
    next_rest_ = spent < 500us ? next_rest_ * 15 / 16 : std::min(2 * next_rest_ + 8, longest_rest);
    if (spent >= 500us) rest_ = next_rest_;
    return done();
  }

 private:
  int rest_ = 0;  // waits to sit out
  int next_rest_ = 0;
};

}  // namespace tutti::protocol
