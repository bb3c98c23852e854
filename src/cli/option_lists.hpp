#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "support/units.hpp"

// Options that take several values. All functions here throw InputError.
namespace tutti::cli {

struct JobSize {
  Rank ranks = 0;  // 0 where not given
  Rank ranks_per_node = 0;
};

// -np and --ppn.
struct JobLists {
  std::string ranks;
  std::string ranks_per_node;

  void add_to(CLI::App& command);
  // Each rank count with each number per node, unless it brings its own, as in "64/4". None if neither is given.
  std::vector<JobSize> jobs() const;
};

// The items of an option's arguments, each once. Commas part them, but not inside brackets or a file's name.
std::vector<std::string> listed_names(const std::string& option, const std::vector<std::string>& arguments);

}  // namespace tutti::cli
