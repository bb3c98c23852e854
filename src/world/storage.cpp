#include "world/storage.hpp"

#include "world/failure.hpp"

namespace tutti::world {

void Storage::access(const Posted& command) {
  using Action = protocol::StorageFields::Action;
  const protocol::StorageFields& fields = command.storage;
  require_sane(fields.action <= Action::take_turn && fields.amount >= 0, command.process);
  requests_.begin(command);
  if (fields.action == Action::take_turn) return take_turn(command);
  const std::uint64_t number = accesses_.put({fields.amount, requests_.completer(command)});
  simulation_.at(simulation_.now() + simulation_.platform().model.storage.latency,
                 Callback::to<&Storage::begin_transfer>(this, number));
}

void Storage::begin_transfer(std::uint64_t access) {
  const auto [bytes, on_done] = accesses_.take(access);
  simulation_.use_storage(bytes, on_done);
}

// Turns end at different instants, so that a rank has the file to itself until it next waits.
void Storage::take_turn(const Posted& command) {
  const CostModel& model = simulation_.platform().model;
  SharedPointer& pointer = files_[command.context];
  if (std::exchange(pointer.epoch, command.storage.epoch) != command.storage.epoch) pointer.advanced = 0;
  const Count before = pointer.advanced;
  require_sane(!__builtin_add_overflow(before, command.storage.amount, &pointer.advanced), command.process);
  pointer.free_at = std::max(pointer.free_at, simulation_.now()) + std::max(model.storage.latency, 4 * model.precision);
  const std::uint64_t number = turns_.put({command.process, {.request = command.request, .bytes = before}});
  simulation_.at(pointer.free_at, Callback::to<&Storage::end_turn>(this, number));
}

void Storage::end_turn(std::uint64_t turn) {
  const auto [process, result] = turns_.take(turn);
  requests_.complete(process, result);
}

}  // namespace tutti::world
