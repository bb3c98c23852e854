#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

// What the kernel knows of this process's threads.
namespace tutti::threads {

enum class TaskState : std::uint8_t {
  runnable,
  waits_for_thread,   // on a futex of this process, with no timeout
  waits_for_futex,    // one that has a timeout, or that other processes may share
  waits_for_outside,  // for input, a child, a signal or the time
};

TaskState state_of_task(pid_t task);
// Empty if /proc does not tell.
std::vector<pid_t> all_tasks();

}  // namespace tutti::threads
