#pragma once

#include <pthread.h>
#include <sys/single_threaded.h>

#include <atomic>
#include <cstdint>

#include "rank/interposing.hpp"

namespace tutti::threads {

inline bool has_threads() { return __libc_single_threaded == 0; }

// Marks the library's own code, whose clocks, sleeps and waits are the real ones.
class InLibrary {
 public:
  InLibrary() { ++depth_; }
  InLibrary(const InLibrary&) = delete;
  InLibrary& operator=(const InLibrary&) = delete;
  ~InLibrary() { --depth_; }

  static bool is_caller() { return depth_ > 0; }

 private:
  static inline constinit thread_local int depth_ = 0;
};

// Unlike std::mutex, it does not pass through interposed.cpp.
class Mutex {
 public:
  void lock() { TUTTI_REAL(pthread_mutex_lock)(&mutex_); }
  bool try_lock() { return pthread_mutex_trylock(&mutex_) == 0; }
  void unlock() { TUTTI_REAL(pthread_mutex_unlock)(&mutex_); }

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

// Guards all of MPI's objects and the client. It may nest.
class LibraryLock {
 public:
  explicit LibraryLock(bool is_needed = has_threads()) : is_held_(is_needed) {
    if (is_held_) acquire();
  }
  LibraryLock(const LibraryLock&) = delete;
  LibraryLock& operator=(const LibraryLock&) = delete;
  ~LibraryLock() {
    if (is_held_) release();
  }

  static void acquire();
  static bool try_acquire();
  static void release();
  // Whoever finds the lock taken sets this flag, so that the engine ends the holder's wait.
  static void knock_on(std::atomic<std::uint8_t>& flag);
  // In a forked child, where the holder does not exist.
  static void break_open();

 private:
  bool is_held_;
};

// Gives the lock up for a while: to wait, or to run code of the program's that may itself wait for another thread.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  int depth_;
};

}  // namespace tutti::threads
