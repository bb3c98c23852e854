#pragma once

#include "cli/command.hpp"
#include "support/team.hpp"

namespace tutti::cli {

// For a command that divides its simulations over the job if a launcher has started it.
class TeamOption {
 public:
  void add_to(CLI::App& command);
  // Starts MPI if there are several processes. Throws InputError unless they all have the same command line.
  Team& join() const;

 private:
  std::string library_;
};

}  // namespace tutti::cli
