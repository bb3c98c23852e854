#pragma once

#include "tune/sweep.hpp"

namespace tutti::tune {

// Times the best few and the default at each size on the real machine, by running `tutti measure` under the launcher.
// Each is timed several times, which shows the noise. Throws InputError if the launcher fails.
std::vector<calibrate::Measurement> measure_finalists(std::span<const Outcome> outcomes, const Target& target,
                                                      const std::string& launcher);

// The same calls, to be decided among what was measured. Candidates keep their labels.
std::vector<Assignment> assignments_to_confirm(const std::vector<Assignment>& first_round, const Evidence& evidence);

}  // namespace tutti::tune
