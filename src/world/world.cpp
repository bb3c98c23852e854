#include "world/world.hpp"

#include <cmath>

#include "support/quantity.hpp"
#include "world/deadlock.hpp"
#include "world/failure.hpp"

namespace tutti::world {

World::World(Simulation& simulation, const Selector& selector, Heap& heap, UserOperations* user_operations,
             std::vector<RunObserver*> observers)
    : simulation_(simulation),
      observers_(std::move(observers)),
      store_(user_operations ? std::optional(PayloadStore{heap, *user_operations}) : std::nullopt),
      ledger_(simulation),
      communicators_(simulation.placement(), ledger_, heap),
      messages_(simulation, ledger_),
      collectives_(simulation, ledger_, communicators_, selector, store_ ? &*store_ : nullptr, observers_),
      queues_(simulation.placement().size()) {
  if (!observers_.empty()) simulation.observe(this);
}

World::~World() { simulation_.observe(nullptr); }

void World::on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) {
  for (RunObserver* observer : observers_) observer->on_message(from, to, payload, sent, arrived);
}

void World::submit(Rank rank, const protocol::Command& command, Piece payload) {
  require_sane(std::isfinite(command.time), rank);
  Queue& queue = queues_[to_size(rank)];
  if (queue.entries.empty()) simulation_.at(command.time, Callback::to<&World::run_due_commands>(this, to_size(rank)));
  queue.entries.push_back({command, std::move(payload)});
}

void World::run_due_commands(std::uint64_t rank) {
  Queue& queue = queues_[rank];
  do {
    // Moved out, because a user's operation lets the rank submit more.
    Queue::Entry entry = std::move(queue.entries[queue.next++]);
    execute(static_cast<Rank>(rank), entry.command, std::move(entry.payload));
  } while (queue.next < queue.entries.size() && queue.entries[queue.next].command.time <= simulation_.now());

  if (queue.next < queue.entries.size()) {
    simulation_.at(queue.entries[queue.next].command.time, Callback::to<&World::run_due_commands>(this, rank));
  } else {
    queue.entries.clear();
    queue.next = 0;
  }
}

void World::execute(Rank rank, const protocol::Command& command, Piece payload) {
  using enum protocol::Kind;
  require_sane(!ledger_.account(rank).finalized, rank);
  for (RunObserver* observer : observers_) observer->on_command(rank, command);
  if (command.kind == wait && command.wait.futile_poll) {
    ++ledger_.futile_polls;
  } else if (command.kind != probe) {
    ledger_.futile_polls = 0;
  }
  switch (command.kind) {
    case send:
      return messages_.send(rank, command, std::move(payload));
    case receive:
      return messages_.receive(rank, command);
    case receive_claimed:
      return messages_.receive_claimed(rank, command);
    case probe:
      return messages_.probe(rank, command);
    case cancel:
      return messages_.cancel(rank, command);
    case counts:
      return collectives_.add_counts(rank, std::move(payload));
    case collective:
      return collectives_.enter(rank, command, std::move(payload));
    case declare:
      return communicators_.declare(rank, command.context, payload.as<Rank>());
    case duplicate:
      return communicators_.duplicate(rank, command.context, command.original);
    case release:
      return communicators_.release(command.context);
    case split:
      return communicators_.split(rank, command);
    case compute:
      require_sane(std::isfinite(command.work) && command.work >= 0, rank);
      ledger_.begin(rank, command);
      return simulation_.compute(rank, command.work, ledger_.finisher(rank, command.ticket));
    case wait:
      return ledger_.wait(rank, command, payload.as<protocol::Ticket>());
    case collect:
      return;
    case finalize:
      ledger_.account(rank).finalized = true;
      ++finalized_;
      last_finalize_ = std::max(last_finalize_, command.time);
      return;
  }
  require_sane(false, rank);
}

void World::note_resumed(Rank rank) {
  ledger_.account(rank).completions.clear();
  for (RunObserver* observer : observers_) observer->on_resume(rank, simulation_.now());
}

std::string World::describe_waits() const {
  return world::describe_waits({ledger_, communicators_, messages_, collectives_});
}

report::Profile World::finish() {
  if (!all_finalized()) {
    throw RunFailure(
        fmt::format("deadlock after {} of simulated time:{}", readable_seconds(simulation_.now()), describe_waits()));
  }
  collectives_.check_all_complete();
  collectives_.profile().simulated_seconds = last_finalize_;
  return collectives_.profile();
}

}  // namespace tutti::world
