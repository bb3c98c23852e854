#include "record/run/rank_recorder.hpp"

#include <fmt/core.h>

#include "record/file/collective_record.hpp"
#include "record/file/one_sided_record.hpp"
#include "support/error.hpp"

namespace tutti::record {
namespace {

using protocol::Kind;
using world::Posted;

Serial serial_of(protocol::OperationId operation) {
  return static_cast<Serial>(operation) - static_cast<Serial>(operation_id(process_of(operation), 0));
}

}  // namespace

Record RankRecorder::begin(Verb verb, const Posted& command) {
  const auto origin = static_cast<std::uint32_t>(command.call);
  if (origin >= origins_.size()) origins_.resize(origin + 1);
  origins_[origin] = command.call_site;
  if (has_threads_) passed_ = {}, blocked_ = 0;
  const protocol::Interval passed = std::exchange(passed_, {});
  has_waited_for_any_ = false;
  return {.verb = verb,
          .origin = origin,
          .continues_call = !std::exchange(has_entered_call_, false),
          .work = work_in(passed.computed),
          .slept = passed.slept,
          .polled = passed.polled + std::exchange(blocked_, 0)};
}

void RankRecorder::write(Record&& record) {
  loop_.reset();
  write_held();
  (has_threads_ ? ends_.emplace_back() : ends_.back()) = now_;
  record.lets_others_go_on = has_threads_ && record.waits_by_itself();
  if (!record.waits_by_itself()) return writer_.add(record);
  awaiting_ = Awaiting::own_operation;
  awaited_by_itself_ = record.operation;
  held_ = std::move(record);
}

void RankRecorder::write_held() {
  if (held_) writer_.add(*held_);
  held_.reset();
}

void RankRecorder::add_thread_event(const Posted& command) {
  using enum protocol::ThreadFields::Event;
  const protocol::ThreadFields& caller = command.caller;
  if (caller.event > leaves) return;
  if (!std::exchange(has_threads_, true) && held_) {
    held_->lets_others_go_on = true;
    if (!held_->waits_by_itself()) awaited_by_itself_ = 0;
  }
  Record record = begin(Verb::thread, command);
  record.thread = caller.number;
  record.thread_event = caller.event;
  if (caller.event == enters || caller.event == wakes) {
    const auto anchor = std::max(std::ranges::upper_bound(ends_, caller.since), ends_.begin() + 1) - 1;
    record.count = ends_.end() - anchor;
    record.polled = std::max(0.0, caller.since - *anchor);
    const Seconds already = std::max(0.0, *anchor - caller.since);
    record.work = work_in(std::max(0.0, caller.computed - already));
    record.slept = std::max(0.0, caller.slept - already);
    record.own_work = work_in(std::max(0.0, caller.own_work));
  }
  write(std::move(record));
}

void RankRecorder::on_command(const Posted& command) {
  const bool may_join_wait = command.kind == Kind::collect || command.kind == Kind::pack || command.kind == Kind::warn;
  now_ = std::max(now_, command.time);
  if (wait_ && (command.calls_entered > 0 || !may_join_wait)) end_wait();
  const protocol::Interval& before = command.before;
  passed_ = {passed_.computed + before.computed, passed_.slept + before.slept, passed_.polled + before.polled};
  clock_ += before.computed + before.slept + before.polled;
  if (loop_) loop_->working += before.computed;
  has_entered_call_ = has_entered_call_ || command.calls_entered > 0;
  if (command.kind == Kind::wait) return add_wait(command);
  awaiting_ = Awaiting::other;

  const auto add = [&](Verb verb, const auto& fill) {
    Record record = begin(verb, command);
    record.context = command.context;
    fill(record);
    write(std::move(record));
  };
  switch (command.kind) {
    case Kind::send:
    case Kind::receive:
    case Kind::receive_claimed:
    case Kind::collective:
    case Kind::split:
    case Kind::storage:
    case Kind::access:
    case Kind::lock:
      return add_operation(command);
    case Kind::thread:
      return add_thread_event(command);
    case Kind::compute:
      passed_.computed += command.work;
      awaiting_ = Awaiting::computation;
      return;
    case Kind::collect:
      return add_collect(command);
    case Kind::cancel:
      cancel_ = command;
      return;
    case Kind::direct:
      return add(Verb::direct, [&](Record& record) {
        record.rank = command.direct.rank;
        record.count = command.direct.operations;
        record.bytes = command.direct.block_bytes;
      });
    case Kind::duplicate:
      return add(Verb::duplicate, [&](Record& record) { record.original = command.original; });
    case Kind::release:
      return add(Verb::release, [](Record&) {});
    case Kind::window:
      if (command.window.action != WindowAction::create && command.window.action != WindowAction::free) return;
      return add(Verb::window, [&](Record& record) {
        record.rank = command.window.rank;
        record.releases = command.window.action == WindowAction::free;
      });
    case Kind::pack:
      if (wait_) return void(unpacked_ = {unpacked_.runs + command.pack.runs, unpacked_.bytes + command.pack.bytes});
      return add(Verb::pack, [&](Record& record) {
        record.count = command.pack.runs;
        record.bytes = command.pack.bytes;
      });
    case Kind::finalize:
      return write(begin(Verb::finalize, command));
    case Kind::probe:  // if it finds something
    case Kind::spawn:  // if it starts something
    case Kind::port:   // the messages that follow it hold those who meet together
    case Kind::counts:
    case Kind::declare:  // with their lists
    case Kind::warn:
      return;
    default:
      throw InputError(fmt::format("rank {}: a recording cannot hold {}", command.rank(), command.call_name));
  }
}

void RankRecorder::add_operation(const Posted& command) {
  Record record = begin(Verb::receive, command);
  record.operation = serial_of(command.operation);
  record.context = command.context;
  record.bytes = command.payload_bytes;
  if (command.kind == Kind::send || command.kind == Kind::receive) {
    record.peer = world_rank_of(command.message.peer);
    record.tag = command.message.tag;
  }
  if (command.kind == Kind::send) {
    record.verb = Verb::send;
    record.rank = command.message.sender_rank;
    record.mode = command.message.mode;
    record.is_blocking = command.message.is_blocking;
  } else if (command.kind == Kind::receive_claimed) {
    record.verb = Verb::receive_claimed;
    record.operations = {claims_[command.message.claim]};
    claims_.erase(command.message.claim);
  } else if (command.kind == Kind::access) {
    set_access(record, command.access);
  } else if (command.kind == Kind::lock) {
    set_lock(record, command.lock);
  } else if (command.kind == Kind::split) {
    record.verb = Verb::split;
    record.rank = command.split.rank;
    record.colour = command.split.colour;
    record.key = command.split.key;
  } else if (command.kind == Kind::storage) {
    record.verb = Verb::storage;
    record.storage_action = command.storage.action;
    record.bytes = command.storage.amount;
  } else if (command.kind == Kind::collective) {
    set_collective(record, command.collective);
    if (counts_.size() > 1) record.send_counts = std::move(counts_.front());
    if (!counts_.empty())
      (counts_.size() > 1 || gathers(record.collective) ? record.receive_counts : record.send_counts) =
          std::move(counts_.back());
    counts_.clear();
  }
  write(std::move(record));
}

void RankRecorder::on_list(const Posted& command, const world::Piece& list) {
  if (command.kind == Kind::counts) return void(counts_.emplace_back(list.as<Count>().begin(), list.as<Count>().end()));
  Record record = begin(Verb::declare, command);
  record.context = command.context;
  for (const protocol::ProcessId member : list.as<protocol::ProcessId>())
    record.members.push_back(world_rank_of(member));
  write(std::move(record));
}

void RankRecorder::on_spawn(const Posted& spawn, const world::Job& job) {
  Record record = begin(Verb::spawn, spawn);
  record.operation = serial_of(spawn.operation);
  record.peer = job.first;
  record.applications = encode(job.applications);
  write(std::move(record));
}

// What a wait was for is known from the collects that follow it. Of a loop of polls only the first is recorded.
void RankRecorder::add_wait(const Posted& wait) {
  if (awaiting_ != Awaiting::other || has_threads_) return;
  if (wait.wait.until == protocol::Until::any) has_waited_for_any_ = true;
  if (!wait.wait.is_idle || !wait.wait.has_polled || loop_) return;
  write(begin(Verb::poll, wait));
  loop_ = {wait.time};
}

void RankRecorder::on_resume(const Posted& wait, Seconds clock) {
  clock_ = clock;
  if (wait.kind != Kind::wait) return;
  const Awaiting awaited = std::exchange(awaiting_, Awaiting::other);
  if (awaited == Awaiting::computation && loop_) loop_->working += clock - wait.time;
  if (awaited == Awaiting::other) (wait.wait.is_idle ? passed_.polled : blocked_) += clock - wait.time;
}

Seconds RankRecorder::collapse_loop() {
  const double rounds = passed_.polled / std::max(test_seconds_, CallCosts().test_seconds);
  const bool is_tight = passed_.computed < least_work_between_polls * rounds;
  passed_ = {.computed = is_tight ? 0 : passed_.computed};
  return std::max(0.0, clock_ - loop_->began - (is_tight ? 0 : loop_->working));
}

Seconds RankRecorder::age_of(protocol::OperationId event) const {
  if (!loop_) return never;
  const auto found = loop_->events.find(event);
  return found == loop_->events.end() ? never : std::max(0.0, clock_ - found->second);
}

void RankRecorder::add_collect(const Posted& command) {
  blocked_ = 0;
  if (serial_of(command.operation) == awaited_by_itself_) return ends_.back() = now_, write_held();
  if (!wait_) {
    const bool ends_loop = loop_ && (command.call_name.starts_with("MPI_Test") || command.call_name == "MPI_Parrived");
    const bool is_one_by_one = ends_loop || has_waited_for_any_;
    const Seconds idle = ends_loop ? collapse_loop() : 0;
    wait_ = begin(Verb::wait, command);
    wait_->is_one_by_one = is_one_by_one;
    wait_->lateness = idle;
  }
  wait_->operations.push_back(serial_of(command.operation));
  wait_->lateness = std::min(wait_->lateness, age_of(command.operation));
}

void RankRecorder::end_wait() {
  const std::uint32_t origin = wait_->origin;
  write(std::move(*wait_));
  wait_.reset();
  if (const auto [runs, bytes] = std::exchange(unpacked_, {}); runs > 0)
    write({.verb = Verb::pack, .origin = origin, .continues_call = true, .bytes = bytes, .count = runs});
}

void RankRecorder::add_probe(const Posted& probe, const protocol::Result& result) {
  const Seconds idle = loop_ && !probe.message.is_blocking ? collapse_loop() : 0;
  Record record = begin(Verb::probe, probe);
  record.operation = serial_of(probe.operation);
  record.context = probe.context;
  record.peer = world_rank_of(process_of(result.matched));
  record.tag = result.tag;
  record.is_blocking = probe.message.is_blocking;
  record.claims = probe.message.claims;
  record.lateness = std::min(idle, age_of(result.matched));
  if (record.claims) claims_[result.matched] = record.operation;
  write(std::move(record));
}

void RankRecorder::on_complete(const Posted& command, const protocol::Result& result, Seconds now) {
  if (command.kind == Kind::compute || result.ending == protocol::Ending::nothing_found) return;
  if (command.kind == Kind::probe) return add_probe(command, result);
  note_event(command.operation, now);
  if (result.ending == protocol::Ending::cancelled) {
    writer_.add(Outcome{.operation = serial_of(command.operation), .is_cancelled = true});
    Record record = begin(Verb::cancel, cancel_);
    record.operations = {serial_of(command.operation)};
    write(std::move(record));
  } else if (command.kind == Kind::receive &&
             (command.message.peer == protocol::any_source || command.message.tag == protocol::any_tag)) {
    writer_.add(Outcome{serial_of(command.operation), false, world_rank_of(process_of(result.matched)), result.tag});
  }
}

void RankRecorder::add_work_per_element(protocol::OperationId call, double work) {
  if (work > 0) writer_.add(Outcome{.operation = serial_of(call), .work_per_element = work});
}

Extent RankRecorder::finish() {
  write_held();
  std::vector<Origin> origins;
  origins.reserve(origins_.size());
  for (const world::CallSite* site : origins_)
    origins.push_back(site != nullptr ? Origin{site->function, std::string(site->place())} : Origin());
  return writer_.finish(std::move(origins));
}

}  // namespace tutti::record
