#pragma once

#include "trace/actions.hpp"
#include "world/world.hpp"

namespace tutti::trace {

// Plays a trace in a world of as many ranks, with no processes and no payloads.
// Throws RunFailure for a deadlock, mismatched collectives or a signal.
void replay(const Trace& trace, world::World& world, bool with_computation);

// Throws RunFailure unless a replay on the same cluster takes about `seconds`.
void check_replay(const Trace& trace, const Simulation& run, const Selector& selector, Seconds seconds);

}  // namespace tutti::trace
