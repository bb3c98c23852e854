#pragma once

#include <vector>

#include "protocol/command.hpp"
#include "sim/simulation.hpp"
#include "world/heap.hpp"

namespace tutti::world {

struct Completion {
  protocol::Result result;
  Rope data;
};

// What each rank has in progress and what it waits for.
class Ledger {
 public:
  struct Operation {
    protocol::Command command;  // that began it
    bool unfinished = false;
    bool awaited = false;
    std::uint64_t place = 0;  // a receive's in the order of matching; a collective's among its communicator's calls
  };

  struct Account {
    std::vector<Operation> operations;    // by ticket
    std::vector<Completion> completions;  // that the rank has not been told of, in order
    protocol::Command wait{};             // its latest
    std::vector<protocol::Ticket> awaited;
    std::uint32_t still_needed = 0;
    bool finalized = false;
  };

  explicit Ledger(const Simulation& simulation) : simulation_(simulation), accounts_(simulation.placement().size()) {}

  Rank ranks() const { return static_cast<Rank>(accounts_.size()); }
  Account& account(Rank rank) { return accounts_[to_size(rank)]; }
  const Account& account(Rank rank) const { return accounts_[to_size(rank)]; }

  Operation& begin(Rank rank, const protocol::Command& command);
  void finish(Rank rank, protocol::Result result, Rope data = {});
  void wait(Rank rank, const protocol::Command& command, std::span<const protocol::Ticket> tickets);

  // The clock of a ready rank. If it waited for all of some operations, that includes their overheads.
  Seconds settle(Rank rank);

  // A callback that finishes the operation with nothing to report.
  Callback finisher(Rank rank, protocol::Ticket ticket);

  // The ranks whose waits have ended, in that order. Whoever resumes them clears it, and their completions.
  std::vector<Rank> ready;
  // How many polls in a row have failed with nothing else happening anywhere.
  std::int64_t futile_polls = 0;

 private:
  void finish_numbered(std::uint64_t rank_and_ticket);

  const Simulation& simulation_;
  std::vector<Account> accounts_;
};

}  // namespace tutti::world
