#pragma once

#include <set>

#include "tune/estimator.hpp"
#include "tune/targets/target.hpp"

namespace tutti::tune {

// What to tune for one case, and among which candidates.
struct Assignment {
  TuningCase tuning_case;
  std::set<Bytes> sizes;
  std::vector<Candidate> field;    // those that compete at every size; may hold the default
  bool searches = false;           // whether the target's other algorithms compete too
  bool lacks_rivals = false;       // only the default was measured, and so nothing else competes
  bool needs_measurement = false;  // at a size with measurements, only measured candidates compete
  bool guesses_default = false;    // all its rivals were measured, but it was not
};

struct SweepSettings {
  double tolerance = 0;
  double noise = 0;
  bool makes_bands = false;
  bool covers_all_sizes = false;  // otherwise, sizes far from those tuned are left to the default
  Candidate baseline;
};

// Works on all cores of the memo's team, and gives one outcome for each assignment. The timers must have that memo.
// Throws InputError if no candidate can run a call.
std::vector<Outcome> sweep(const std::vector<Assignment>& assignments, const Target& target, const Timers& timers,
                           const Evidence& evidence, const SweepSettings& settings, Memo& memo);

}  // namespace tutti::tune
