#pragma once

#include <pthread.h>

#include "protocol/shared_memory.hpp"

namespace tutti::client {

// Measures the bursts of computation between a rank's MPI calls.
class Stopwatch {
 public:
  void open(protocol::Mailbox& mailbox, const protocol::LocalCosts& costs);

  void start(Seconds clock);
  // The burst in simulated seconds, were the rank's cores its own.
  Seconds stop();

 private:
  struct Reading {
    std::int64_t thread_nanoseconds = 0;
    std::int64_t process_nanoseconds = 0;
    pthread_t thread = {};
  };
  static Reading read();

  protocol::Mailbox* mailbox_ = nullptr;
  std::int64_t timer_nanoseconds_ = 0;
  Seconds shortest_burst_ = 0;
  Reading started_;
};

}  // namespace tutti::client
