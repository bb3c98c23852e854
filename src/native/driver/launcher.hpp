#pragma once

#include <optional>
#include <string>

#include "native/stopwatch.hpp"

namespace tutti::native {

// This process's rank by the word of mpirun, mpiexec or srun; nothing if none of them started it.
std::optional<Rank> launcher_rank();

// Loads the MPI library that belongs to the launcher, or the one at `library` if that is given, and starts MPI.
// The stopwatch is never destroyed. Throws InputError.
Stopwatch& start_stopwatch(const std::string& library);

}  // namespace tutti::native
