#pragma once

#include "tune/tuner.hpp"

namespace tutti::tune {

// The self-contained HTML report. The request must have wanted rules, gains and vendors. `usage` may be empty.
std::string tuning_page(const Tuning& tuning, std::string_view command, std::string_view usage);

}  // namespace tutti::tune
