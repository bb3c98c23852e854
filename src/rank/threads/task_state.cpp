#include "rank/threads/task_state.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace tutti::threads {
namespace {

using TaskText = std::array<char, 192>;

// By system calls, since the C library's functions are points at which a thread can be cancelled.
bool read_task_file(pid_t task, const char* name, TaskText& text) {
  std::snprintf(text.data(), text.size(), "/proc/self/task/%d/%s", task, name);
  const long file = syscall(SYS_openat, AT_FDCWD, text.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  text = {};
  const long bytes = syscall(SYS_read, file, text.data(), text.size() - 1);
  syscall(SYS_close, file);
  return bytes > 0;
}

}  // namespace

TaskState state_of_task(pid_t task) {
  TaskText text{};
  if (!read_task_file(task, "syscall", text)) {
    const bool runs = read_task_file(task, "stat", text) && std::strstr(text.data(), ") R ") != nullptr;
    return runs ? TaskState::runnable : TaskState::waits_for_outside;
  }
  if (text[0] == 'r' || text[0] == '-') return TaskState::runnable;  // the second is a page fault
  std::array<unsigned long, 5> words{};
  for (char* next = text.data(); unsigned long& word : words) word = std::strtoul(next, &next, 0);
  const auto [call, address, operation, value, timeout] = words;
  if (call != SYS_futex) return TaskState::waits_for_outside;
  return (operation & FUTEX_PRIVATE_FLAG) != 0 && timeout == 0 ? TaskState::waits_for_thread
                                                               : TaskState::waits_for_futex;
}

std::vector<pid_t> all_tasks() {
  std::vector<pid_t> tasks;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc/self/task"), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (const long task = std::strtol(entry->d_name, nullptr, 10); task > 0) tasks.push_back(static_cast<pid_t>(task));
  }
  return tasks;
}

}  // namespace tutti::threads
