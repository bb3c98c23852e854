#pragma once

#include "world/processes/program.hpp"
#include "world/world.hpp"

namespace tutti::world {

// Runs the program with a process for each rank of the world.
// Throws InputError or RunFailure, and then leaves no process behind.
void run_program(const Program& program, World& world, bool measures_computation);

}  // namespace tutti::world
