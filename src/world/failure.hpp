#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "support/units.hpp"

namespace tutti::world {

// The program under simulation went wrong, and the run ends with this exit status.
class RunFailure : public std::runtime_error {
 public:
  explicit RunFailure(const std::string& message, int status = 1) : std::runtime_error(message), status(status) {}
  int status;
};

// Thrown when a signal asks the engine to stop, so that it cleans up first.
struct Interrupted {
  int signal;
};

[[noreturn]] void report_stray_write(Rank rank);
// Where it is not known by which rank.
[[noreturn]] void report_stray_write();

// For what no rank's MPI library would ever write.
inline void require_sane(bool condition, Rank rank) {
  if (!condition) report_stray_write(rank);
}

// "rank 3", "ranks 0-5, 8, 10 and 412 more". The ranks are ascending.
std::string name_ranks(const std::vector<Rank>& ranks);

}  // namespace tutti::world
