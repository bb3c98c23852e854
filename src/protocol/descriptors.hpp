#pragma once

#include <fcntl.h>

#include <cstdio>

#include "protocol/control_file.hpp"

namespace tutti::protocol {

// Opens afresh what a process has open under that number.
inline int open_descriptor(pid_t process, int number, int flags) {
  std::array<char, 48> path{};
  std::snprintf(path.data(), path.size(), "/proc/%d/fd/%d", process, number);
  return open(path.data(), flags | O_CLOEXEC);
}

// Sends the caller's standard output and error to the process's pipes. Where there are none, or /proc does not allow
// it, they stay the engine's own.
inline void redirect_output(Header& header, ProcessId process) {
  for (int stream = STDOUT_FILENO; const int pipe : record_of(header, process).output_pipes) {
    if (const int writer = open_descriptor(header.config.engine, pipe, O_WRONLY); writer >= 0) {
      dup2(writer, stream);
      close(writer);
    }
    ++stream;
  }
}

}  // namespace tutti::protocol
