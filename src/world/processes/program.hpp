#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abi/abi.hpp"
#include "protocol/application.hpp"

namespace tutti::world {

// What the ranks run.
struct Program {
  std::vector<std::string> words;                   // as the user gave them
  std::vector<protocol::Application> applications;  // that those name. The first has all ranks that the rest leave
  std::vector<std::string> wrapper;                 // a command to run it under, such as valgrind
  std::optional<Rank> wrapped_rank;                 // the only rank that the wrapper applies to; it gets standard input
  const abi::Abi* abi = nullptr;                    // if the user has named it
};

// The file that a command name stands for: on PATH, or else in the current folder as with mpirun.
// Throws InputError if there is none, or if no library can be preloaded into it.
std::string locate_program(const std::string& name);
// The same for a program that may have folders of its own. Afterwards its name and its folder hold from anywhere.
void locate(protocol::Application& application);

// The ABI of the MPI library that an executable names as needed. Null if it names none, as a script does.
const abi::Abi* abi_of_executable(const std::string& path);

// Throws InputError if this machine will not allow so many more processes.
void check_process_limits(Rank ranks);

}  // namespace tutti::world
