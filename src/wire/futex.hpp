#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>

#include "wire/shared_memory.hpp"

// std::atomic::wait works only within one process.
namespace tutti::wire {

template <typename Word>
void sleep_while_equal(std::atomic<Word>& word, Word value, const timespec* longest = nullptr) {
  static_assert(sizeof word == 4);
  syscall(SYS_futex, &word, FUTEX_WAIT, value, longest);
}

template <typename Word>
void wake_sleeper(std::atomic<Word>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, 1);
}

inline void ring_bell(Header& header) {
  ++header.bell;
  wake_sleeper(header.bell);
}

inline void raise_alarm(Header& header) {
  ++header.alarms;
  ring_bell(header);
}

}  // namespace tutti::wire
