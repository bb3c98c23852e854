#pragma once

#include "tune/targets/target.hpp"
#include "tune/timer.hpp"

namespace tutti::tune {

// The best few by estimate among a target's algorithms, their parameters and their phases. Thread-safe.
std::vector<Candidate> contenders_for(const Target& target, const Timer& timer, const TuningCase& tuning_case,
                                      Bytes bytes);

}  // namespace tutti::tune
