#include "record/run/player.hpp"

#include "record/file/collective_record.hpp"
#include "record/file/one_sided_record.hpp"

namespace tutti::record {
namespace {

using protocol::Interval;
using protocol::Kind;
using protocol::Transfer;
using protocol::Until;

// An operation that was cancelled must not find a partner now, so it gets a context of its own.
protocol::Context context_of(const Record& record) {
  constexpr std::uint64_t salt = 0xca9ce11ed0000000;
  return record.is_cancelled ? derive_context(record.context, salt + static_cast<std::uint64_t>(record.verb))
                             : record.context;
}

}  // namespace

Player::Player(const Recording& recording, Rank rank, const world::CpuShare& share, std::set<Origin>& origins,
               world::World& world, const ReplayOptions& options)
    : rank_(rank),
      world_(world),
      options_(options),
      reader_(recording, rank),
      client_(*this, world.simulation().platform().model.calls, world.needs_collects()),
      seconds_per_work_(recording.setting().work_unit == WorkUnit::flops ? share.seconds_per_flop
                                                                         : share.seconds_per_cpu_second),
      shares_core_(share.cores < 1) {
  for (Origin& origin : reader_.take_origins()) origins_.push_back(&*origins.insert(std::move(origin)).first);
}

void Player::post(const protocol::Command& command, std::span<const std::byte> payload) {
  world_.submit(thread(), command, world_.arena().copy_of(payload));
}

void Player::resume() {
  const world::World::Resumed resumed = world_.resume(thread());
  for (const world::Completion& completion : resumed.completions) client_.complete(completion.result);
  client_.resume(resumed.resumption);
  waiter_.resume();
}

Steps Player::play() {
  // A rank that never waits would otherwise queue all its commands at once.
  constexpr int most_records_ahead = 4096;
  for (int ahead = 1;; ++ahead) {
    const Record& record = reader_.next();
    if (record.verb == Verb::thread || !ends_.empty()) ends_.push_back(client_.clock());
    const Seconds work = enter(record);
    if (shares_core_ && work > 0) {
      co_await share_core(work);
    } else {
      client_.spend(&Interval::computed, work);
    }
    perform(record);
    if (record.verb == Verb::poll || record.verb == Verb::finalize) {
      co_await block();
    } else if (!std::ranges::all_of(due_, &Transfer::done)) {
      co_await wait_for_due(record.is_one_by_one && due_.size() > 1);
      ahead = 0;
    }
    if (record.verb == Verb::finalize) co_return;
    client_.spend(&Interval::polled, record.lateness);
    collect_due(record);
    if (ahead < most_records_ahead || record.lateness > 0) continue;
    client_.post({.kind = Kind::make_room, .room = 0});
    co_await block();
    ahead = 0;
  }
}

// Returns the computation that comes first.
Seconds Player::enter(const Record& record) {
  const Origin& origin = *origins_[record.origin];
  if (!record.continues_call) client_.enter(origin.call.c_str(), {origin.site.c_str()});
  if (!ends_.empty()) client_.go_on_with(origin.call.c_str(), {origin.site.c_str()});
  if (record.verb == Verb::thread) return play_thread_event(record), 0;
  client_.spend(&Interval::slept, record.slept);
  client_.spend(&Interval::polled, record.polled);
  const Seconds work = options_.with_computation ? record.work * seconds_per_work_ : 0;
  if (!options_.change_burst || record.continues_call) return work;
  return std::max(0.0, options_.change_burst({rank_, origin, occurrences_[&origin]++, work}));
}

void Player::play_thread_event(const Record& record) {
  const double seconds_per_work = options_.with_computation ? seconds_per_work_ : 0;
  const Seconds since =
      record.count == 0 ? 0 : ends_[ends_.size() - std::min(ends_.size(), to_size(record.count))] + record.polled;
  const protocol::ThreadFields caller{record.thread_event,
                                      record.thread,
                                      since,
                                      record.work * seconds_per_work,
                                      record.slept,
                                      record.own_work * seconds_per_work};
  const Seconds left = since + caller.computed + caller.slept - client_.clock();
  if (left > 0) client_.spend(caller.slept > 0 ? &Interval::slept : &Interval::computed, left);
  client_.report(caller);
}

Steps Player::share_core(Seconds work) {
  Transfer* const computed = &own_;
  client_.start(own_, {.kind = Kind::compute, .work = work});
  client_.wait({.until = Until::all, .is_idle = true}, {&computed, 1});
  co_await block();
}

void Player::perform(const Record& record) {
  due_.clear();
  if (starts_operation(record.verb)) {
    if (record.waits_by_itself()) due_.push_back(&own_);
    return start_operation(record, due_.empty() ? new_transfer(record.operation) : own_);
  }
  for (const Serial operation : record.operations) {
    if (const auto found = started_.find(operation); found != started_.end()) due_.push_back(&found->second);
  }
  const protocol::Context context = record.context;
  switch (record.verb) {
    case Verb::poll:
      // A trace gives no times, so there a test costs what the platform says.
      if (!record.operations.empty())
        client_.spend(&Interval::polled, world_.simulation().platform().model.calls.test_seconds);
      return client_.wait({.until = Until::now, .is_idle = true, .has_polled = true});
    case Verb::cancel:
      if (!due_.empty() && !due_[0]->done) client_.post({.kind = Kind::cancel, .request = due_[0]->result.request});
      return due_.clear();
    case Verb::direct:
      return client_.post({.kind = Kind::direct,
                           .context = context,
                           .direct = {record.rank, static_cast<std::uint32_t>(record.count), record.bytes}});
    case Verb::declare:
      return client_.post({.kind = Kind::declare, .context = context}, std::as_bytes(std::span(record.members)));
    case Verb::duplicate:
      return client_.post({.kind = Kind::duplicate, .context = context, .original = record.original});
    case Verb::release:
      return client_.post({.kind = Kind::release, .context = context});
    case Verb::window:
      return client_.post(
          {.kind = Kind::window,
           .context = context,
           .window = {.action = record.releases ? WindowAction::free : WindowAction::create, .rank = record.rank}});
    case Verb::pack:
      return client_.pay_for_packing(record.count, record.bytes);
    case Verb::finalize:
      return client_.post({.kind = Kind::finalize, .computation = {}});
    default:
      return;
  }
}

void Player::start_operation(const Record& record, Transfer& transfer) {
  const protocol::Context context = context_of(record);
  protocol::MessageFields message{protocol::process_of(record.peer), record.tag, record.rank, record.mode};
  switch (record.verb) {
    case Verb::send:
      message.is_blocking = record.is_blocking;
      return client_.send(transfer, context, message, protocol::Payload(record.bytes));
    case Verb::receive:
      return client_.start(transfer, {.kind = Kind::receive, .context = context, .message = message});
    case Verb::receive_claimed:
      message.claim = claims_[record.operations[0]];
      claims_.erase(record.operations[0]);
      return client_.start(transfer, {.kind = Kind::receive_claimed, .message = message});
    case Verb::probe:
      message.is_blocking = true;
      message.claims = record.claims;
      return client_.start(transfer, {.kind = Kind::probe, .context = context, .message = message});
    case Verb::access:
      client_.pay_for_one_sided(record.peer == rank_, record.bytes);
      return client_.start(transfer, {.kind = Kind::access, .context = context, .access = access_of(record)},
                           protocol::Payload(record.bytes));
    case Verb::lock:
      client_.pay_for_one_sided(record.peer == rank_, 0);
      return client_.start(transfer, {.kind = Kind::lock, .context = context, .lock = lock_of(record)});
    case Verb::split:
      return client_.start(
          transfer, {.kind = Kind::split, .context = context, .split = {record.rank, record.colour, record.key}});
    case Verb::spawn:
      return client_.start(transfer, {.kind = Kind::spawn, .spawn = {record.peer}},
                           std::as_bytes(std::span(record.applications)));
    case Verb::storage:
      return client_.start(
          transfer, {.kind = Kind::storage, .context = context, .storage = {record.storage_action, record.bytes}});
    default:
      protocol::CollectiveFields fields = collective_of(record);
      fields.seconds_per_element = options_.with_computation ? record.work_per_element * seconds_per_work_ : 0;
      return client_.start_collective(transfer, {.context = context,
                                                 .fields = fields,
                                                 .input = protocol::Payload(record.bytes),
                                                 .send_counts = record.send_counts,
                                                 .receive_counts = record.receive_counts});
  }
}

// A program may free requests and never wait for them, so those that are done and cost nothing more are forgotten.
Transfer& Player::new_transfer(Serial operation) {
  constexpr std::size_t most_kept = 1 << 14;
  if (started_.size() > most_kept + next_sweep_) {
    std::erase_if(started_, [](const auto& entry) { return entry.second.done && entry.second.result.overhead == 0; });
    next_sweep_ = 2 * started_.size();
  }
  return started_[operation];
}

Steps Player::wait_for_due(bool is_one_by_one) {
  pending_.clear();
  std::ranges::remove_copy_if(due_, std::back_inserter(pending_), &Transfer::done);
  if (!is_one_by_one) {
    // Under other eager limits a wait may need what another thread did after it, so it yields when nothing else can
    // happen.
    client_.wait_all(pending_, {.has_threads = !ends_.empty(), .deadline = never});
    co_await block();
    co_return;
  }
  for (Transfer* const& transfer : pending_) {
    while (!transfer->done) {
      client_.wait({Until::any}, {&transfer, 1});
      co_await block();
    }
  }
}

void Player::collect_due(const Record& record) {
  for (Transfer* transfer : due_) client_.collect(*transfer);
  if (record.claims) claims_[record.operation] = own_.result.matched;
  if (record.verb != Verb::wait && record.verb != Verb::poll) return;
  for (const Serial operation : record.operations) {
    if (const auto found = started_.find(operation); found != started_.end() && found->second.done)
      started_.erase(found);
  }
}

}  // namespace tutti::record
