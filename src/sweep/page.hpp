#pragma once

#include <string>

#include "sweep/series.hpp"

namespace tutti::sweep {

// A self-contained page with the curves, and each point's time and limit. `subject` names what ran.
std::string sweep_page(const Comparison& comparison, const std::string& subject);

}  // namespace tutti::sweep
