#pragma once

#include "collective/plan.hpp"
#include "sim/simulation.hpp"

namespace tutti {

struct Prediction {
  Seconds seconds = 0;  // when the last rank finishes; `never` if that is past the limit
  std::int64_t messages = 0;
};

// Times one call that all ranks enter at time 0, without payloads, and gives up once the clock passes `limit`.
// The plan's shape is regular_shape(collective, the placement's layout, bytes).
Prediction predict(const Platform& platform, const Placement& placement, const Plan& plan, Bytes bytes, Rank root = 0,
                   Seconds limit = never);

}  // namespace tutti
