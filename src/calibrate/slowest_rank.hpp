#pragma once

#include "calibrate/measurements.hpp"
#include "platform/machine.hpp"

namespace tutti::calibrate {

// Whether the row is a mean over ranks that may be a small part of the call's time, since some ranks leave early.
inline bool hides_slowest_rank(const Measurement& row) {
  return row.is_mean && (has_root(row.collective) || is_scan(row.collective));
}

// Multiplies each such row by the simulated ratio of the slowest rank's time to the mean. `native_selector` stands for
// the library. Rows that Tutti cannot simulate stay as they are.
std::vector<Measurement> with_slowest_ranks(std::vector<Measurement> rows, const Machine& machine,
                                            const std::string& native_selector);

}  // namespace tutti::calibrate
