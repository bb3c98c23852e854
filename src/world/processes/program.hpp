#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abi/abi.hpp"
#include "support/units.hpp"

namespace tutti::world {

// What the ranks run.
struct Program {
  std::vector<std::string> words;    // the program and its arguments
  std::vector<std::string> wrapper;  // a command to run it under, such as valgrind
  std::optional<Rank> wrapped_rank;  // the only rank that the wrapper applies to; it gets standard input
  const abi::Abi* abi = nullptr;     // if the user has named it
};

// The file that a command name stands for: on PATH, or else in the current folder as with mpirun.
// Throws InputError if there is none, or if no library can be preloaded into it.
std::string locate_program(const std::string& name);

// The ABI of the MPI library that an executable names as needed. Null if it names none, as a script does.
const abi::Abi* abi_of_executable(const std::string& path);

// Throws InputError if this machine will not allow so many more processes.
void check_process_limits(Rank ranks);

}  // namespace tutti::world
