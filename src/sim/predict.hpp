#pragma once

#include <functional>

#include "collective/plan.hpp"
#include "sim/simulation.hpp"

namespace tutti::inline sim {

struct Prediction {
  Seconds seconds = 0;  // when the last rank finishes; `never` if that is past a limit
  std::int64_t messages = 0;
  Seconds mean_seconds = 0;  // of the ranks' finishing times
};

struct PredictOptions {
  Rank root = 0;
  Seconds limit = never;                                                  // gives up once the clock passes this,
  std::int64_t most_messages = std::numeric_limits<std::int64_t>::max();  // or once there are more messages than this
  MessageObserver* observer = nullptr;
  std::function<void(std::int64_t messages)> on_progress;  // called about every million messages
};

// Times one call that all ranks enter at time 0, without payloads.
// The plan's shape is regular_shape(collective, the placement's layout, bytes). Throws if the ranks' steps do not
// match.
Prediction predict(const Platform& platform, const Placement& placement, const Plan& plan, Bytes bytes,
                   const PredictOptions& options);

inline Prediction predict(const Platform& platform, const Placement& placement, const Plan& plan, Bytes bytes,
                          Rank root = 0, Seconds limit = never) {
  return predict(platform, placement, plan, bytes, {.root = root, .limit = limit});
}

}  // namespace tutti::inline sim
