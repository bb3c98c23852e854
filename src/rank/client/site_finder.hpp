#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "protocol/client.hpp"

namespace tutti::client {

// Finds the place in the program that an MPI call comes from, looking past language bindings and profiling tools.
class SiteFinder {
 public:
  // `wants_threads` if another thread may call MPI at the same time.
  explicit SiteFinder(bool wants_threads) : wants_threads_(wants_threads) {}

  // `returns_to` may be null. What the result points to lasts as long as this object.
  protocol::Site find(const char* call, const void* returns_to);

 private:
  enum class Owner : std::uint8_t { program, wrapper, mpi4py };
  struct Code {
    protocol::Site site;
    Owner owner;
  };

  const Code& code_at(const char* call, const void* address);
  const Code& first_caller_outside_wrappers(const char* call, const Code& innermost);
  const char* python_line();

  bool wants_threads_;
  std::unordered_map<const void*, Code> code_;
  std::map<std::string, std::string, std::less<>> paths_;  // by the loader's name for each module
  std::map<std::pair<void*, int>, std::string> python_lines_;
};

}  // namespace tutti::client
