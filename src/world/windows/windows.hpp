#pragma once

#include <absl/container/flat_hash_map.h>

#include "support/slot_table.hpp"
#include "world/communicators.hpp"
#include "world/windows/exposed_memory.hpp"
#include "world/windows/lock_table.hpp"

namespace tutti::world {

// One-sided accesses and locks. Each is a message to the target, which takes effect on arrival whatever that process is
// doing, and a reply. Those of one origin take effect at a target in the order in which they were posted.
class Windows {
 public:
  Windows(Simulation& simulation, RequestTable& requests, Communicators& communicators, PayloadArena& arena,
          const Observers& observers)
      : simulation_(simulation),
        requests_(requests),
        communicators_(communicators),
        arena_(arena),
        observers_(observers) {}

  void change(const Posted& command, Piece payload);
  // An access, or a lock or its release.
  void start(const Posted& command, Piece payload);

  // For when nothing else can happen: grants the locks that wait only for their turn. Says whether there were any.
  bool grant_out_of_turn();
  std::vector<Rank> holders_against(const Posted& lock) const;

  // Whether a rank may be spinning on memory, and whether ranks can store to each other's.
  bool exist() const { return !windows_.empty(); }
  bool share_memory() const { return shared_parts_ > 0; }

 private:
  using Index = LockTable::Ticket;

  struct Window {
    absl::flat_hash_map<ProcessId, ExposedMemory> parts;
    ProcessId first_member{};  // which keeps the locks on all targets
    LockTable locks;
  };

  struct Operation {
    Posted command;
    ProcessId target;
    Piece data;  // the payload, and then what is fetched
    Piece layout;
    Seconds sent = 0;
    Bytes bytes = 0;  // of the message that is under way
    bool has_arrived = false;
    bool is_first = true;  // among those from its origin to its target that have yet to take effect
    std::optional<Index> next;
    protocol::Ending ending = protocol::Ending::done;
  };

  void send(Index index, ProcessId from, ProcessId to, SendMode mode, Seconds ready, const Callback& on_arrival);
  void on_arrival(std::uint64_t index);
  void access(Index index);
  bool update(const ExposedMemory& memory, ExposedMemory::Runs runs, Operation& operation);
  void lock(Index index);
  // Out of turn, unless there is a `releaser`.
  bool grant(Window& window, std::optional<ProcessId> releaser);
  void reply(Index index, Seconds delay = 0);
  void on_reply(std::uint64_t index);

  Simulation& simulation_;
  RequestTable& requests_;
  Communicators& communicators_;
  PayloadArena& arena_;
  const Observers& observers_;
  std::map<Context, Window> windows_;
  std::uint64_t made_ = 0;
  std::int64_t shared_parts_ = 0;
  SlotTable<Operation, Index> operations_;
  absl::flat_hash_map<std::pair<ProcessId, ProcessId>, Index> latest_;  // that has yet to take effect
  absl::flat_hash_map<ThreadId, Piece> layouts_;                        // of each thread's next access
};

}  // namespace tutti::world
