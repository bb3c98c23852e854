#pragma once

#include "protocol/control_file.hpp"

namespace tutti::client {

// How this process came to be a rank. All is unset in a process that `tutti run` did not start.
struct Launch {
  protocol::Header* header = nullptr;
  int control_file = -1;
  protocol::ProcessId process{-1};
  pid_t forked_pid = 0;  // of the process that the launcher made, if this is still that program
};

const Launch& launch();
// Whether it has the number of a process that the engine has started.
bool is_rank(const Launch& launch);

// Raises the alarm and exits if the process has loaded an MPI whose handles would mean nothing here.
void refuse_foreign_mpi();

// Has the kernel kill this process when the engine dies, however many wrappers lie between them.
void tie_to_engine();

// As MPICH does, so that nothing printed dies with the process.
void unbuffer_output();

}  // namespace tutti::client
