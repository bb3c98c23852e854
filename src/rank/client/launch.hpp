#pragma once

#include "protocol/shared_memory.hpp"

namespace tutti::client {

// How this process came to be a rank. All is unset in a process that `tutti run` did not start.
struct Launch {
  protocol::Header* header = nullptr;
  int control_file = -1;
  Rank rank = -1;
  pid_t forked_pid = 0;  // of the process that the supervisor made, if this is still that program
};

const Launch& launch();

// Raises the alarm and exits if the process has loaded Open MPI, whose handles would mean nothing here.
void refuse_open_mpi();

// Has the kernel kill this process when the engine dies, however many wrappers lie between them.
void tie_to_engine();

}  // namespace tutti::client
