#pragma once

#include <functional>

#include "record/file/recording.hpp"
#include "world/world.hpp"

namespace tutti::record {

// The computation that a rank does before one of its MPI calls.
struct Burst {
  Rank rank;
  const Origin& origin;      // of that call. Equal origins are the same object throughout a replay
  std::uint64_t occurrence;  // how many bursts of this rank have had this origin before
  Seconds seconds;           // on the replay's platform; it may be 0
};

struct ReplayOptions {
  bool with_computation = true;
  bool shows_progress = false;
  // Gives the length that a burst is to have instead.
  std::function<Seconds(const Burst&)> change_burst;
};

// Plays a recording in a new world of as many ranks, with no processes and no payloads. Threads may replay at once.
// Throws InputError for a damaged file, and RunFailure for a deadlock or if the caller's StopSignals have noted one.
void replay(const Recording& recording, world::World& world, const ReplayOptions& options = {});

}  // namespace tutti::record
