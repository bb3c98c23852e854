#pragma once

#include "world/collective_calls.hpp"
#include "world/point_to_point.hpp"

namespace tutti::world {

// The engine's side of an MPI program, whatever produces its ranks' commands. The driver submits commands, advances
// the simulation, and resumes the ranks in ledger().ready.
class World final : MessageObserver {
 public:
  // With no user_operations there are no payloads either: commands give only sizes, and completions carry no data.
  World(Simulation& simulation, const Selector& selector, Heap& heap, UserOperations* user_operations,
        std::vector<RunObserver*> observers = {});
  ~World();

  // The command takes effect at its time, after the rank's earlier ones.
  void submit(Rank rank, const protocol::Command& command, Piece payload = {});
  // Call it as each ready rank goes on.
  void note_resumed(Rank rank);

  Ledger& ledger() { return ledger_; }
  bool all_finalized() const { return finalized_ == ledger_.ranks(); }

  // Who waits in which call for whom, a line for each group of ranks.
  std::string describe_waits() const;
  // Once nothing is left to happen. Throws a RunFailure for a deadlock or an unmatched collective call.
  report::Profile finish();

 private:
  struct Queue {
    struct Entry {
      protocol::Command command;
      Piece payload;
    };
    std::vector<Entry> entries;
    std::size_t next = 0;
  };

  void on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) override;
  void run_due_commands(std::uint64_t rank);
  void execute(Rank rank, const protocol::Command& command, Piece payload);

  Simulation& simulation_;
  std::vector<RunObserver*> observers_;
  std::optional<PayloadStore> store_;
  Ledger ledger_;
  Communicators communicators_;
  PointToPoint messages_;
  CollectiveCalls collectives_;
  std::vector<Queue> queues_;
  Rank finalized_ = 0;
  Seconds last_finalize_ = 0;
};

}  // namespace tutti::world
