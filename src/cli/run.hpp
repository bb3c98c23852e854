#pragma once

#include "cli/run_options.hpp"

namespace tutti::cli {

// Runs the program or plays the recording, reports on it, and returns the exit status.
int run_simulation(RunOptions& options);

}  // namespace tutti::cli
