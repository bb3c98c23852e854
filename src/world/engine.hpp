#pragma once

#include "world/mailboxes.hpp"

namespace tutti::world {

// What the engine needs from whatever runs the ranks.
class Supervisor : public JobStarter {
 public:
  // The job has its mailboxes already. By default there is nobody to run it.
  void start(const Job& /*job*/) override { throw RunFailure("processes cannot be spawned here"); }
  // Throws a RunFailure if a rank has died or the run must stop. It is `thorough` every few milliseconds, and
  // otherwise need only look if there has been an alarm.
  virtual void check(bool thorough) = 0;
  // These processes' output is due, in this order. Returns whether any process has written something.
  virtual bool relay_output(std::span<const ProcessId> processes) = 0;

 protected:
  ~Supervisor() = default;
};

// Takes the threads' commands to the world, and its replies back, until every process has left MPI_Finalize.
// `cores` is how many of this machine's it may count on. Throws RunFailure.
void run_engine(World& world, Mailboxes& mailboxes, Supervisor& supervisor, int cores);

}  // namespace tutti::world
