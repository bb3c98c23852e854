#pragma once

#include <optional>
#include <string>

#include "native/stopwatch.hpp"
#include "support/team.hpp"

namespace tutti::native {

// This process's rank by the word of mpirun, mpiexec, mpirun_rsh or srun; nothing if none of them started it.
std::optional<Rank> launcher_rank();

// Loads the MPI library that belongs to the launcher, or the one at `library` if that is given, and starts MPI.
// The stopwatch is never destroyed. Throws InputError.
Stopwatch& start_stopwatch(const std::string& library);

// The same for the processes of the job, or else this one alone, without MPI, if no launcher has started several.
Team& join_team(const std::string& library);

}  // namespace tutti::native
