#pragma once

#include "protocol/futex.hpp"
#include "support/progress.hpp"
#include "world/processes.hpp"

namespace tutti::world {

// Waits for ranks to hand the turn back, without ever trusting them to: each wait ends in a RunFailure if a rank has
// died or damaged the shared memory, and in Interrupted at a signal.
class Turns {
 public:
  Turns(Mailboxes& mailboxes, Processes& processes, const Simulation& simulation);

  int cores() const { return cores_; }

  void await_rank(Rank rank) {
    if (mailboxes_.has_turn(rank)) await_running_rank(rank);
  }
  void await_all_but(Rank running) {
    if (mailboxes_.header().running > running) await_fall_to(running);
  }
  // Gives up after a moment, shorter if a core is spare, and then returns false.
  bool await_one_of(Rank running);

  // For a stopped rank: returns when it has done the errand and stopped again.
  void send_on_errand(Rank rank, protocol::Errand errand);
  // After a failure. What the ranks have printed often explains it, and would die with them.
  void salvage_output();

  // Cheap enough to call after every instant of the simulation.
  void stay_alert() {
    if (++instants_ % 64 == 0) check_alarms();
  }

 private:
  void await_running_rank(Rank rank);
  void await_fall_to(Rank running);
  void check_alarms();
  void await(const auto& done, Rank running);
  bool spin_until(const auto& done);
  void look_after_ranks();
  [[noreturn]] void fail();

  Mailboxes& mailboxes_;
  Processes& processes_;
  const Simulation& simulation_;
  Rank ranks_;
  int cores_;
  protocol::Spinner spinner_;
  Progress progress_;
  std::uint64_t instants_ = 0;
  std::uint64_t alerts_ = 0;
  std::uint64_t naps_ = 0;
  Rank running_at_last_look_ = 0;
  int miscounts_ = 0;
};

}  // namespace tutti::world
