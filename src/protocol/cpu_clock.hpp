#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>

namespace tutti::protocol {

// Asks the kernel directly, since a rank's clock_gettime is the simulated one. Gives 0 for a process that is gone.
inline std::int64_t cpu_nanoseconds(clockid_t clock) {
  timespec time{};
  syscall(SYS_clock_gettime, clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace tutti::protocol
