#pragma once

#include <string>
#include <vector>

#include "calibrate/measurements.hpp"

namespace tutti::native {

// Runs on every rank of a real MPI job, for about `duration`, and takes the measurements that a calibration needs.
// Only the first rank gets them back. They are also written to `output`, unless that is empty.
std::vector<calibrate::Measurement> probe_cluster(Seconds duration, const std::string& library,
                                                  const std::string& output);

}  // namespace tutti::native
