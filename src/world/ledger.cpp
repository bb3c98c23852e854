#include "world/ledger.hpp"

#include "world/failure.hpp"

namespace tutti::world {

Ledger::Operation& Ledger::begin(Rank rank, const protocol::Command& command) {
  std::vector<Operation>& operations = account(rank).operations;
  require_sane(command.ticket <= operations.size(), rank);
  if (command.ticket == operations.size()) operations.emplace_back();
  Operation& operation = operations[command.ticket];
  require_sane(!operation.unfinished, rank);
  return operation = {command, true};
}

void Ledger::finish(Rank rank, protocol::Result result, Rope data) {
  Account& own = account(rank);
  Operation& operation = own.operations[result.ticket];
  operation.unfinished = false;
  if (!result.cancelled) futile_polls = 0;
  result.finished = simulation_.now();
  if (!own.finalized) own.completions.push_back({result, std::move(data)});
  if (operation.awaited && own.still_needed > 0 && --own.still_needed == 0) ready.push_back(rank);
}

void Ledger::wait(Rank rank, const protocol::Command& command, std::span<const protocol::Ticket> tickets) {
  Account& own = account(rank);
  require_sane(own.still_needed == 0 && command.wait.needed <= tickets.size(), rank);
  for (const protocol::Ticket ticket : own.awaited) own.operations[ticket].awaited = false;
  own.wait = command;
  own.awaited.assign(tickets.begin(), tickets.end());
  std::uint32_t finished = 0;
  for (const protocol::Ticket ticket : tickets) {
    require_sane(ticket < own.operations.size(), rank);
    Operation& operation = own.operations[ticket];
    if (std::exchange(operation.awaited, true) || !operation.unfinished) ++finished;
  }
  own.still_needed = command.wait.needed - std::min(command.wait.needed, finished);
  if (own.still_needed == 0) ready.push_back(rank);
}

// Results come in the order in which they ended, so paying for one overlaps with waiting for the next.
Seconds Ledger::settle(Rank rank) {
  Account& own = account(rank);
  Seconds clock = own.wait.time;
  for (Completion& completion : own.completions) {
    protocol::Result& result = completion.result;
    if (own.wait.wait.needed < own.awaited.size() || !own.operations[result.ticket].awaited) continue;
    clock = std::max(clock, result.finished) + std::exchange(result.overhead, 0);
  }
  return std::max(clock, simulation_.now());
}

Callback Ledger::finisher(Rank rank, protocol::Ticket ticket) {
  return Callback::to<&Ledger::finish_numbered>(this, to_size(rank) << 32 | ticket);
}

void Ledger::finish_numbered(std::uint64_t rank_and_ticket) {
  finish(static_cast<Rank>(rank_and_ticket >> 32), {.ticket = static_cast<protocol::Ticket>(rank_and_ticket)});
}

}  // namespace tutti::world
