#pragma once

#include "select/rules.hpp"
#include "verify/sweep.hpp"

namespace tutti::inline verify {

// Checks what the rules pick for a collective on both sides of each of their thresholds, in ranks, ranks per node and
// bytes, with the phases and fallbacks that they would really use. It stops at the first failure.
Findings verify_selector(const Layers& rules, Collective collective, Effort effort = Effort::full);

}  // namespace tutti::inline verify
