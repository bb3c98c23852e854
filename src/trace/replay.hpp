#pragma once

#include "collective/selector.hpp"
#include "report/profile.hpp"
#include "trace/actions.hpp"
#include "world/observer.hpp"

namespace tutti::trace {

// Plays a trace on the simulation, whose placement has as many ranks, with no processes and no payloads.
// Throws RunFailure for a deadlock or mismatched collectives.
report::Profile replay(const Trace& trace, Simulation& simulation, const Selector& selector,
                       const std::vector<world::RunObserver*>& observers = {});

}  // namespace tutti::trace
