#pragma once

#include "rank/client/loaded_libraries.hpp"

namespace tutti::client {

// For a process in which the loader has put a real MPI library, and no code has run yet. Starts the program again with
// the libraries preloaded that take the real one's place. Returns true if they are already, and false if none can.
bool restart_in_place_of(const RealLibrary& real, char** arguments, char** environment);

}  // namespace tutti::client
