#pragma once

#include <span>

#include "verify/failure.hpp"

namespace tutti::inline verify {

enum class Effort : std::uint8_t { quick, full };

struct Findings {
  std::int64_t checked = 0;  // cases in which the algorithm asked for really ran
  std::int64_t skipped = 0;  // cases of a selector that are too large to run
  std::vector<Failure> failures;

  void add(const Findings& more);
};

// Sweeps any algorithm, in the catalogue or not, over ranks, layouts, roots, counts and its own settings.
// It stops at the first failure, and makes that as small as it can.
Findings verify_algorithm(const Algorithm& algorithm, Effort effort = Effort::full);

// Likewise, with only these settings.
Findings verify_spec(const Spec& spec, Effort effort = Effort::full);

}  // namespace tutti::inline verify
