#pragma once

#include <string>

#include "collective/plan.hpp"

namespace tutti::report {

// Why the plan, or a phase of it, does not run what was first chosen; empty if it does. For CallGroup::fallback.
std::string fallback_note(const Plan& plan);

}  // namespace tutti::report
