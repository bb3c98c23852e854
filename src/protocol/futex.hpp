#pragma once

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>

// Waiting between processes, which std::atomic::wait does not offer.
namespace tutti::protocol {

// Sleeps unless the word has changed from `seen`. Returns false if the time ran out.
bool futex_wait(const auto& word, auto seen, const timespec* longest = nullptr) {
  return syscall(SYS_futex, &word, FUTEX_WAIT, seen, longest) == 0 || errno != ETIMEDOUT;
}

void futex_wake(const auto& word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT32_MAX); }

// Waits briefly without sleeping, which saves the kernel's costly wake-up. On a busy machine each yield would give
// away a whole time slice, so after a long wait it gives up spinning for a while.
class Spinner {
 public:
  // It keeps its core at first if what it waits for `runs_elsewhere`, since a yield would only let another spinner run.
  bool spin_until(const auto& done, bool runs_elsewhere = false) {
    using namespace std::chrono_literals;
    if (done()) return true;
    if (rest_ > 0) return --rest_, false;
    const auto start = std::chrono::steady_clock::now();
    std::chrono::nanoseconds spent{};
    for (; spent < 100us && !done(); spent = std::chrono::steady_clock::now() - start) {
      if (!runs_elsewhere || spent > 10us) sched_yield();
    }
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
