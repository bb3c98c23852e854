#pragma once

#include "collective/selector.hpp"
#include "report/profile.hpp"
#include "sim/simulation.hpp"
#include "world/observer.hpp"
#include "world/program.hpp"

namespace tutti::world {

struct RunSettings {
  bool measure_computation = true;
  // So many failed polls in a row, with nothing else happening in any rank, count as a deadlock. 0 for no limit.
  std::int64_t poll_limit = 2'000'000;
  std::vector<RunObserver*> observers;
  bool reports_collects = false;  // whether ranks send protocol::Kind::collect
};

// Runs the program with a process for each rank of the simulation's placement.
// Throws InputError, RunFailure or Interrupted, and then leaves no process behind.
report::Profile run_program(const Program& program, Simulation& simulation, const Selector& selector,
                            const RunSettings& settings);

}  // namespace tutti::world
