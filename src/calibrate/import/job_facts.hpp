#pragma once

#include <optional>
#include <string>

#include "collective/collective.hpp"
#include "support/units.hpp"

namespace tutti::calibrate {

// What a benchmark's output leaves unsaid, as far as one source knows it. Numbers are 0 where it does not.
struct JobFacts {
  std::optional<Collective> collective;
  std::string algorithm;  // as library_algorithm() takes it
  Rank ranks = 0;
  Rank ranks_per_node = 0;
  Rank nodes = 0;
  std::string vendor = "openmpi";  // whose algorithm a bare number is

  // Takes what is still unknown from a lesser source.
  void fill_from(const JobFacts& other);
  // Works out a missing number from the other two.
  void derive();

  bool operator==(const JobFacts&) const = default;
};

// A measurement's name for what a benchmark ran. "4" and "openmpi:4" are the library's own native:openmpi:4, and "0"
// (except in Intel MPI) and "default" are native.
std::string library_algorithm(const std::string& name, const std::string& vendor);

// From Open MPI's tuning scripts, which write COLLECTIVE/ALGORITHM_Nranks_runI.out. Empty for any other path.
JobFacts facts_in_script_path(const std::string& path);
// From words such as bcast, np64, 4nodes, ppn16 and alg3 in the names of the file and its folder.
JobFacts facts_in_name(const std::string& path);

// "64 ranks, 16 per node".
std::string facts_text(const JobFacts& facts);

}  // namespace tutti::calibrate
