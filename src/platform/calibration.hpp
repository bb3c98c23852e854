#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "support/units.hpp"

namespace tutti::inline platform {

// How large a call is, or the largest of several in each respect.
struct CallExtent {
  std::int64_t nodes = 0;
  std::int64_t ranks_per_node = 0;
  Bytes bytes = 0;  // as --bytes means it

  void widen(const CallExtent& other) {
    *this = {std::max(nodes, other.nodes), std::max(ranks_per_node, other.ranks_per_node),
             std::max(bytes, other.bytes)};
  }
};

// What a platform was fitted to, and how well it then predicted calls that the fit had not seen.
struct Calibration {
  CallExtent measured;  // all zero if the platform was not fitted
  std::int64_t held_out_calls = 0;
  double median_error = 0;
  double ninetieth_error = 0;  // that 90% of those calls were within
};

// Whole lines to show beside a prediction: the error to expect, and a warning if `predicted` lies far outside what was
// measured. Empty for a platform that was not fitted.
std::string accuracy_note(const Calibration& calibration, const CallExtent& predicted);

}  // namespace tutti::inline platform
