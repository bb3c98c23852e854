#include "world/world.hpp"

#include <cmath>

#include "support/quantity.hpp"

namespace tutti::world {
namespace {

std::string_view text_of(const Piece& payload) { return {payload.as<char>().data(), to_size(payload.size())}; }

}  // namespace

World::World(Simulation& simulation, const Selector& selector, Observers observers, std::int64_t poll_limit)
    : simulation_(simulation),
      observers_(std::move(observers)),
      poll_limit_(poll_limit),
      requests_(simulation, observers_),
      flow_control_(simulation),
      communicators_(simulation.placement(), requests_, arena_),
      messages_(simulation, requests_, flow_control_, observers_),
      windows_(simulation, requests_, communicators_, arena_, observers_),
      collectives_(simulation, selector, requests_, communicators_, flow_control_, warnings_, observers_),
      queues_(simulation.placement().size()),
      numberings_(simulation.placement().size()) {
  if (std::ranges::any_of(observers_, &RunObserver::needs_messages)) simulation.observe(this);
}

World::~World() { simulation_.observe(nullptr); }

void World::on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) {
  observers_.tell(&RunObserver::on_message, from, to, payload, sent, arrived);
}

void World::submit(ThreadId thread, const protocol::Command& command, Piece payload) {
  Posted posted{command, thread, process_of(thread)};
  Numbering& numbering = numberings_[posted.process];
  if (command.kind == Kind::name_call)
    return numbering.calls.push_back(&call_sites_.add(text_of(payload), command.site_offset));
  require_sane(std::isfinite(command.time) && numbering.calls.has(command.call), posted.process);
  posted.call_site = numbering.calls[command.call];
  posted.call_name = posted.call_site->function;
  if (starts_operation(command.kind)) posted.operation = operation_id(posted.process, ++numbering.operations);
  if (command.kind == Kind::collect) posted.operation = operation_id(posted.process, command.serial);

  // A collect only informs observers, and goes with the next command. An instant of its own would move others' by up to
  // the model's precision, and contention amplifies that.
  CommandQueue& queue = queues_[thread];
  if (command.kind != Kind::collect && !std::exchange(queue.is_scheduled, true)) {
    simulation_.at(command.time + queue.delay,
                   Callback::to<&World::run_due_commands>(this, static_cast<std::uint64_t>(thread)));
  }
  queue.entries.push_back({posted, std::move(payload)});
}

void World::run_due_commands(std::uint64_t thread) {
  CommandQueue& queue = queues_[static_cast<ThreadId>(thread)];
  const Callback again = Callback::to<&World::run_due_commands>(this, thread);
  for (bool is_first = true;; is_first = false) {
    std::size_t due = queue.next;
    while (due < queue.entries.size() && queue.entries[due].command.kind == Kind::collect) ++due;
    if (due == queue.entries.size()) break;
    const Posted& next = queue.entries[due].command;
    if (!is_first && next.time + queue.delay > simulation_.now()) return simulation_.at(next.time + queue.delay, again);
    if (std::exchange(queue.is_held, false)) queue.delay = std::max(queue.delay, simulation_.now() - next.time);
    const bool sends = next.kind == Kind::send || next.kind == Kind::collective;
    queue.is_held = sends && flow_control_.holds(next.process, again);
    if (queue.is_held) return;

    while (queue.next <= due) {
      // Moved out, because an upcall lets the thread submit more.
      CommandQueue::Entry entry = std::move(queue.entries[queue.next++]);
      entry.command.time += blocks(entry.command.kind) ? std::exchange(queue.delay, 0) : queue.delay;
      execute(entry.command, std::move(entry.payload));
    }
  }
  const auto executed = static_cast<std::ptrdiff_t>(std::exchange(queue.next, 0));
  queue.entries.erase(queue.entries.begin(), queue.entries.begin() + executed);
  queue.is_scheduled = false;
}

void World::execute(Posted& command, Piece payload) {
  using enum Kind;
  require_sane(!requests_.of(command.thread).is_waiting, command.process);
  if (command.kind != make_room) observers_.tell(&RunObserver::on_command, command);
  if (command.kind == counts || command.kind == declare) observers_.tell(&RunObserver::on_list, command, payload);
  note_activity(command);
  requests_.of(command.process).computed += command.before.computed;
  switch (command.kind) {
    case send:
      return messages_.send(command, std::move(payload));
    case receive:
      return messages_.receive(command);
    case receive_claimed:
      return messages_.receive_claimed(command);
    case probe:
      return messages_.probe(command);
    case cancel:
      return messages_.cancel(command);
    case access:
    case lock:
      return windows_.start(command, std::move(payload));
    case window:
      return windows_.change(command, std::move(payload));
    case counts:
      return collectives_.add_counts(command, std::move(payload));
    case collective:
      return collectives_.enter(command, std::move(payload));
    case declare:
      return communicators_.declare(command, payload.as<ProcessId>());
    case duplicate:
      return communicators_.duplicate(command);
    case release:
      storage_.forget(command.context);
      if (communicators_.release(command.context)) jobs_.dismiss_unconnected();
      return;
    case split:
      return communicators_.split(command);
    case storage:
      return storage_.access(command);
    case spawn:
      return jobs_.spawn(command, text_of(payload));
    case port:
      return ports_.use(command, text_of(payload));
    case compute:
      require_sane(std::isfinite(command.work) && command.work >= 0, command.process);
      requests_.begin(command);
      return simulation_.compute(command.rank(), command.work, requests_.completer(command));
    case warn:
      if (command.is_urgent != 0) return warnings_.announce(command.rank(), std::string(text_of(payload)));
      return warnings_.add(command.rank(), std::string(text_of(payload)));
    case finalize:
      requests_.wait(command, {});
      ports_.close_those_of(command.process);
      return jobs_.finalize(command.process);
    case wait:
    case make_room:
      return requests_.wait(command, payload.as<RequestId>());
    case thread:
      if (command.caller.event != protocol::ThreadFields::Event::waits) return;
      return requests_.note_stuck_thread(command, payload.as<RequestId>());
    case direct:
    case collect:
    case pack:
      return;
    case name_call:
    case acknowledge:
      break;
  }
  report_stray_write(command.process);
}

void World::admit(const Posted& spawn, const Job& job) {
  requests_.grow_to(job.end());
  flow_control_.grow_to(job.end());
  messages_.grow_to(job.end());
  collectives_.grow_to(job.end());
  queues_.resize(to_size(job.end()), {.delay = simulation_.now()});
  numberings_.resize(to_size(job.end()));
  communicators_.add_world(job.first, job.size);
  observers_.tell(&RunObserver::on_spawn, spawn, job, simulation_.now());
}

void World::note_activity(Posted& command) {
  requests_.end_waits_for_news(command.time);
  if (idle_.activity != activity()) idle_ = {activity()};
  if (command.kind == Kind::wait && command.wait.is_idle) {
    idle_.polls += command.wait.polls;
    // A rank that polls may be waiting for a message that is held back.
    constexpr std::uint64_t waits_between_raises = 4096;
    if (++idle_.waits % waits_between_raises == 0) flow_control_.raise_limits();
    if (command.wait.polls > 0 && is_past_poll_limit() && command.wait.until != protocol::Until::all) {
      command.wait.until = protocol::Until::news;
      command.wait.patience = std::numeric_limits<Seconds>::max();
    }
  } else if (command.kind != Kind::probe && command.kind != Kind::compute && command.kind != Kind::thread &&
             !blocks(command.kind)) {
    ++active_commands_;
    requests_.of(command.process).failed_probe.reset();
  }
}

bool World::advance(Seconds horizon) {
  // An instant takes in all that is due within the model's precision, so that must have been posted too.
  horizon = std::max(horizon - simulation_.platform().model.precision, std::min(horizon, simulation_.now()));
  const Seconds deadline = requests_.next_deadline();
  if (simulation_.advance(ready().empty() ? std::min(horizon, deadline) : simulation_.now())) return true;
  if (deadline < never && deadline <= horizon && ready().empty()) {
    // Another thread's sleeps must not keep a message held back for ever.
    constexpr std::uint64_t deadlines_between_raises = 256;
    if (++deadlines_reached_ % deadlines_between_raises == 0) flow_control_.raise_limits();
    return requests_.reach_next_deadline(), true;
  }
  if (horizon != never || !ready().empty()) return false;
  if (flow_control_.raise_limits() || windows_.grant_out_of_turn()) return true;
  if (is_past_poll_limit() && idle_.activity == activity()) {
    throw RunFailure(
        fmt::format("deadlock: {} polls in a row found nothing (--poll-limit):{}", poll_limit_, describe_waits()));
  }
  return requests_.end_waits_for_news(never) || requests_.interrupt_those_not_stuck();
}

World::Resumed World::resume(ThreadId thread) {
  const Posted& wait = requests_.of(thread).wait;
  RequestTable::ProcessState& process = requests_.of(wait.process);
  const Seconds clock = requests_.settle(thread);
  if (wait.kind == Kind::make_room) return {{clock, process.arrivals_told}, {}, wait.room};
  observers_.tell(&RunObserver::on_resume, wait, clock);
  told_.clear();
  told_.swap(process.completions);
  return {{clock, process.arrivals_told = process.arrivals},
          told_,
          0,
          wait.kind == Kind::wait && wait.wait.lookahead > 0 ? wait.wait.lookahead : 0,
          wait.kind == Kind::finalize};
}

bool World::only_polls() const {
  bool some_poll = false;
  for (Rank rank = 0; rank < processes(); ++rank) {
    const RequestTable::ThreadState& thread = requests_.of(main_thread_of(protocol::process_of(rank)));
    const protocol::WaitFields& how = thread.wait.wait;
    const bool polls = thread.wait.kind == Kind::wait && ((how.is_idle && how.has_polled) || how.is_stalled);
    if (!polls && !thread.is_waiting && thread.wait.kind != Kind::finalize) return false;
    some_poll = some_poll || polls;
  }
  return some_poll;
}

void World::warn_of_unreceived_messages() {
  for (Rank rank = 0; rank < processes(); ++rank) {
    const auto& unexpected = messages_.unexpected(protocol::process_of(rank));
    if (unexpected.empty()) continue;
    const PointToPoint::Message& first = unexpected.begin()->second;
    const std::string more = unexpected.size() > 1 ? fmt::format(", nor were {} more", unexpected.size() - 1) : "";
    warnings_.add(rank,
                  fmt::format("a message from rank {} (tag {}, {}) was never received{}", world_rank_of(first.sender),
                              first.result.tag, communicators_.name_of(first.context), more));
  }
}

void World::finish() {
  if (const auto crossed = collectives_.find_crossed_calls()) throw RunFailure(*crossed + describe_waits());
  if (!jobs_.have_all_finalized()) {
    throw RunFailure(
        fmt::format("deadlock after {} of simulated time:{}", readable_seconds(simulation_.now()), describe_waits()));
  }
  collectives_.check_all_complete();
  warn_of_unreceived_messages();
  has_finished_ = true;
  for (Rank rank = 0; rank < processes(); ++rank) {
    if (const ProcessId process = protocol::process_of(rank); !jobs_.has_left(process))
      ready().push_back(main_thread_of(process));
  }
}

}  // namespace tutti::world
