#pragma once

#include <string>
#include <vector>

#include "support/units.hpp"

namespace tutti::native {

struct MeasureSettings {
  std::vector<std::string> collectives;  // empty for the usual ones
  std::vector<Bytes> sizes;
  std::vector<std::string> candidates;  // SPEC or COLLECTIVE=SPEC; empty for all
  std::string like;                     // a file of measurements to take again, in place of the above
  Seconds budget = 0.1;                 // for each row
  std::string library;
  std::string output;
};

// Runs on every rank of a real MPI job, prints the rows as they come, and returns the exit status.
int measure(const MeasureSettings& settings);

}  // namespace tutti::native
