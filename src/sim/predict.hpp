#pragma once

#include <functional>

#include "collective/plan.hpp"
#include "sim/simulation.hpp"

namespace tutti::inline sim {

struct Prediction {
  Seconds seconds = 0;  // when the last rank finishes; `never` if that is past a limit
  std::int64_t messages = 0;
  Seconds mean_seconds = 0;             // of the ranks' finishing times
  std::int64_t simulated_messages = 0;  // the work that it took, which is less where loops were sampled
};

struct PredictOptions {
  Rank root = 0;
  Seconds limit = never;  // gives up once the clock passes this,
  std::int64_t most_messages =
      std::numeric_limits<std::int64_t>::max();  // or once it has simulated more messages than this
  MessageObserver* observer = nullptr;           // it sees every message, so no loop is sampled
  std::function<void(double part)> on_progress;  // told now and then what part of the call's messages have arrived
  Rank saves_memory_from = 10'000'000;           // so many ranks take less memory each, and more time
};

// Times one call that all ranks enter at time 0, without payloads. Unless the model's tolerance is 0, only a sample of
// the rounds of a long loop is simulated, if it shows a steady pace.
// The plan's shape is regular_shape(collective, the placement's layout, bytes). Throws if the ranks' steps do not
// match.
Prediction predict(const Platform& platform, const Placement& placement, const Plan& plan, Bytes bytes,
                   const PredictOptions& options);

inline Prediction predict(const Platform& platform, const Placement& placement, const Plan& plan, Bytes bytes,
                          Rank root = 0, Seconds limit = never) {
  return predict(platform, placement, plan, bytes, {.root = root, .limit = limit});
}

}  // namespace tutti::inline sim
