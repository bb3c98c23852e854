#include "world/windows/windows.hpp"

#include "world/failure.hpp"

namespace tutti::world {
namespace {

using protocol::Update;

Lock lock_of(const Posted& command) { return {command.lock.is_exclusive, command.lock.target, command.process}; }

std::span<std::byte> bytes_of(const Piece& piece) { return {piece.data(), to_size(piece.size())}; }

bool is_consistent(const protocol::AccessFields& access, Bytes payload, const Piece& layout) {
  Bytes laid_out = 0;
  for (const protocol::Run& run : layout.as<protocol::Run>()) {
    if (run.length <= 0 || __builtin_add_overflow(laid_out, run.length, &laid_out)) return false;
  }
  if (access.bytes < 0 || (layout.size() > 0 && laid_out != access.bytes)) return false;
  if (access.update == Update::compare_and_swap) return payload % 2 == 0 && payload / 2 == access.bytes;
  if (access.update == Update::reduce && find_kernel(access.op, access.scalar) == nullptr) return false;
  return payload <= access.bytes;
}

}  // namespace

void Windows::change(const Posted& command, Piece payload) {
  using enum protocol::WindowFields::Action;
  const protocol::WindowFields& fields = command.window;
  const auto [found, is_new] = windows_.try_emplace(command.context);
  Window& window = found->second;
  if (fields.action == create) {
    Communicator& communicator = communicators_.of_member(command, fields.rank);
    if (is_new) communicator.name = fmt::format("window {} of {} ranks", ++made_, communicator.size());
    window.first_member = protocol::process_of(communicator.members->ranks.front());
    window.parts.try_emplace(command.process, fields.pid, fields.address);
  }
  const auto part = window.parts.find(command.process);
  require_sane(part != window.parts.end() && fields.action <= free, command.process);
  if (fields.action == create || fields.action == attach) part->second.attach(fields.address, fields.size);
  if (fields.action == detach) part->second.detach(fields.address);
  if (fields.action == layout) layouts_[command.thread] = std::move(payload);
  if (fields.action == free) window.parts.erase(part);
  if (fields.is_shared) shared_parts_ += fields.action == create ? 1 : fields.action == free ? -1 : 0;
  if (window.parts.empty()) windows_.erase(found);
}

void Windows::start(const Posted& command, Piece payload) {
  requests_.begin(command);
  const auto window = windows_.find(command.context);
  require_sane(window != windows_.end(), command.process);
  Operation operation{.command = command, .data = std::move(payload), .bytes = command.payload_bytes};
  if (command.kind == Kind::access) {
    operation.target = command.access.target;
    if (auto layout = layouts_.extract(command.thread)) operation.layout = std::move(layout.mapped());
    require_sane(is_consistent(command.access, command.payload_bytes, operation.layout), command.process);
  } else {
    operation.target = command.lock.target == protocol::all_targets ? window->second.first_member : command.lock.target;
  }
  const ProcessId target = operation.target;
  require_sane(window->second.parts.contains(target), command.process);

  const Index index = operations_.put(std::move(operation));
  const auto [latest, is_first] = latest_.try_emplace({command.process, target}, index);
  if (!is_first) operations_[std::exchange(latest->second, index)].next = index;
  operations_[index].is_first = is_first;
  send(index, command.process, target, command.payload_bytes > 0 ? SendMode::standard : SendMode::buffered,
       simulation_.now(), Callback::to<&Windows::on_arrival>(this, index));
}

// A process reaches its own window by copying.
void Windows::send(Index index, ProcessId from, ProcessId to, SendMode mode, Seconds ready,
                   const Callback& on_arrival) {
  Operation& operation = operations_[index];
  operation.sent = ready;
  if (from != to)
    return simulation_.transfer(world_rank_of(from), world_rank_of(to), operation.bytes, mode, ready, on_arrival);
  const Seconds per_byte = simulation_.platform().model.memory.copy_seconds_per_byte;
  simulation_.at(ready + per_byte * static_cast<double>(operation.bytes), on_arrival);
}

void Windows::on_arrival(std::uint64_t index) {
  std::optional<Index> next = static_cast<Index>(index);
  Operation& arrived = operations_[*next];
  const std::pair ends(arrived.command.process, arrived.target);
  if (ends.first != ends.second)
    simulation_.report_arrival(world_rank_of(ends.first), world_rank_of(ends.second), arrived.bytes, arrived.sent);
  arrived.has_arrived = true;
  if (!arrived.is_first) return;
  for (; next && operations_[*next].has_arrived; next = operations_[*next].next)
    operations_[*next].command.kind == Kind::access ? access(*next) : lock(*next);
  if (next) {
    operations_[*next].is_first = true;
  } else {
    latest_.erase(ends);
  }
}

void Windows::access(Index index) {
  Operation& operation = operations_[index];
  const protocol::AccessFields& fields = operation.command.access;
  const protocol::Run whole{0, fields.bytes};
  const auto runs = operation.layout.size() > 0 ? operation.layout.as<protocol::Run>() : std::span(&whole, 1);
  const auto window = windows_.find(operation.command.context);
  require_sane(window != windows_.end() && window->second.parts.contains(operation.target), operation.command.process);
  const ExposedMemory& memory = window->second.parts.at(operation.target);
  operation.bytes = fields.fetches ? fields.bytes : 0;
  if (memory.is_real() && !(memory.covers(fields.offset, runs) && update(memory, runs, operation))) {
    operation.ending = protocol::Ending::mismatched;
    operation.data = {};
    operation.bytes = 0;
  }
  if (fields.update != Update::none) requests_.note_arrival(operation.target);  // it may be spinning on that memory

  const CostModel& model = simulation_.platform().model;
  const Bytes reduced = fields.update == Update::reduce ? operation.command.payload_bytes : 0;
  reply(index, model.calls.packing_cost(fields.runs, fields.bytes) +
                   model.memory.reduce_seconds_per_byte * static_cast<double>(reduced));
}

bool Windows::update(const ExposedMemory& memory, ExposedMemory::Runs runs, Operation& operation) {
  const protocol::AccessFields& fields = operation.command.access;
  Piece payload = std::exchange(operation.data, {});
  if ((payload.is_blank() || fields.update == Update::none) && (fields.discards || !fields.fetches)) {
    if (fields.fetches) operation.data = Piece::blank(fields.bytes);
    return true;
  }
  payload = arena_.with_data(payload);
  std::span<std::byte> written = bytes_of(payload);
  Piece before;
  if (fields.fetches || fields.update != Update::replace) {
    before = arena_.allocate(fields.bytes);
    if (!memory.read(fields.offset, runs, bytes_of(before))) return false;
  }
  if (fields.update == Update::reduce) {
    const Kernel kernel = find_kernel(fields.op, fields.scalar);
    kernel(payload.data(), before.data(), payload.data(), payload.size() / size_of(fields.scalar));
  } else if (fields.update == Update::compare_and_swap) {
    const bool is_expected = std::ranges::equal(written.last(to_size(fields.bytes)), bytes_of(before));
    written = written.first(is_expected ? to_size(fields.bytes) : 0);
  }
  if (fields.fetches) operation.data = std::move(before);
  return memory.write(fields.offset, runs, written);
}

void Windows::lock(Index index) {
  const Posted& command = operations_[index].command;
  const auto window = windows_.find(command.context);
  require_sane(window != windows_.end(), command.process);
  if (!command.lock.releases) {
    if (window->second.locks.request(lock_of(command), index)) reply(index);
    return;
  }
  require_sane(window->second.locks.release(lock_of(command)), command.process);
  reply(index);
  grant(window->second, command.process);
}

bool Windows::grant(Window& window, std::optional<ProcessId> releaser) {
  const std::vector<Index> granted = window.locks.grant(releaser.has_value());
  for (const Index index : granted) {
    if (releaser) observers_.tell(&RunObserver::on_grant, operations_[index].command, *releaser);
    reply(index);
  }
  return !granted.empty();
}

bool Windows::grant_out_of_turn() {
  return std::ranges::any_of(windows_, [&](auto& entry) { return grant(entry.second, std::nullopt); });
}

std::vector<Rank> Windows::holders_against(const Posted& lock) const {
  const auto window = windows_.find(lock.context);
  return window == windows_.end() ? std::vector<Rank>() : window->second.locks.holders_against(lock_of(lock));
}

// The origin has asked for it, so it needs no handshake however long it is.
void Windows::reply(Index index, Seconds delay) {
  Operation& operation = operations_[index];
  send(index, operation.target, operation.command.process, SendMode::buffered, simulation_.now() + delay,
       Callback::to<&Windows::on_reply>(this, index));
}

void Windows::on_reply(std::uint64_t index) {
  const Operation operation = operations_.take(static_cast<Index>(index));
  const Posted& command = operation.command;
  protocol::Result result{.request = command.request, .ending = operation.ending, .bytes = operation.bytes};
  if (operation.target != command.process) {
    simulation_.report_arrival(world_rank_of(operation.target), command.rank(), operation.bytes, operation.sent);
    const CallCosts& costs = simulation_.platform().model.calls;
    if (operation.bytes > 0) result.overhead = costs.send_cost(operation.bytes, SendMode::standard).receive_overhead;
  }
  requests_.complete(command.process, result, operation.data.size() > 0 ? Rope{operation.data} : Rope());
}

}  // namespace tutti::world
