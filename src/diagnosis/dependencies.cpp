#include "diagnosis/dependencies.hpp"

#include "world/failure.hpp"

namespace tutti::diagnosis {
namespace {

using world::Kind;

const Arrival& later(const Arrival& first, const Arrival& second) { return second.time > first.time ? second : first; }

}  // namespace

bool levels_ranks(const Shape& shape) {
  const Collective collective = shape.collective;
  return collective == Collective::barrier ||
         (shape.count > 0 && shape.equal_blocks && !has_root(collective) && !is_scan(collective));
}

Dependencies::Request& Dependencies::request_of(const world::Posted& command) {
  auto& requests = ranks_[to_size(command.rank())].requests;
  if (static_cast<std::size_t>(command.request) == requests.size()) requests.emplace_back();
  world::require_sane(requests.has(command.request), command.process);
  return requests[command.request];
}

void Dependencies::on_post(const world::Posted& command, Arrival arrival) {
  if (command.kind == Kind::split) latest_split_ = arrival;
  if (command.kind == Kind::port) latest_at_port_ = arrival;
  if (command.kind == Kind::lock && command.lock.releases) ranks_[to_size(command.rank())].latest_unlock = arrival;
  if (command.kind == Kind::send) {
    unmatched_sends_.try_emplace(command.operation, Send{arrival, command.request,
                                                         costs_.is_eager(command.payload_bytes, command.message.mode)});
  }
  if (command.request != protocol::no_request) request_of(command) = {std::move(arrival)};
}

void Dependencies::on_match(const world::Posted& receive, world::OperationId send_id) {
  const auto found = unmatched_sends_.find(send_id);
  if (found == unmatched_sends_.end()) return;
  Send& send = found->second;
  Request& request = request_of(receive);
  request.is_eager = send.is_eager;
  if (receive.kind == Kind::probe) {
    request.partner = send.arrival;
    return;
  }
  if (send.request != protocol::no_request)
    ranks_[to_size(send.arrival.rank)].requests[send.request].partner = request.own;
  request.partner = std::move(send.arrival);
  unmatched_sends_.erase(found);
}

void Dependencies::on_grant(const world::Posted& lock, world::ProcessId releaser) {
  request_of(lock).partner = ranks_[to_size(world_rank_of(releaser))].latest_unlock;
}

void Dependencies::on_entry(const world::CallArguments& own, const world::CollectiveRun& run) {
  Request& request = request_of(own.command);
  OpenCall& call = *(request.call = &calls_[run.number]);
  if (levels_ranks(own.shape)) {
    call.levels = own.shape.size();
    if (request.own.time > call.latest.time) call.latest = request.own;
  } else {
    call.members[request.own.rank].own = request.own;
    ranks_[to_size(request.own.rank)].followed_calls.push_back(&call);
  }
}

void Dependencies::follow_message(Rank from, Rank to, Bytes payload, Seconds sent) {
  for (OpenCall* call : ranks_[to_size(to)].followed_calls) {
    const auto found = call->members.find(from);
    if (found == call->members.end() || sent < found->second.own.time || sent > found->second.left) continue;
    Member& sender = found->second;
    Member& receiver = call->members.at(to);
    const Arrival* news = &sender.own;
    for (const Arrival* known : {&sender.heard_of, &sender.held_by}) {
      if (known->time <= sent) news = &later(*news, *known);
    }
    Arrival heard_of = later(receiver.heard_of, *news);
    if (!costs_.completes_at_once(payload, SendMode::standard))
      sender.held_by = later(sender.held_by, later(receiver.own, later(receiver.heard_of, receiver.held_by)));
    receiver.heard_of = std::move(heard_of);
    return;
  }
}

Dependency Dependencies::on_complete(const world::Posted& command, const protocol::Result& result, Seconds now) {
  Request& request = request_of(command);
  if (result.ending == protocol::Ending::cancelled) unmatched_sends_.erase(command.operation);
  if (command.kind == Kind::split) request.partner = latest_split_;
  if (command.kind == Kind::port) request.partner = latest_at_port_;
  OpenCall* const call = std::exchange(request.call, nullptr);
  if (call != nullptr && call->levels > 0) {
    request.partner = call->latest;
  } else if (call != nullptr) {
    Member& member = call->members.at(command.rank());
    member.left = now;
    request.partner = later(member.heard_of, member.held_by);
    std::erase(ranks_[to_size(command.rank())].followed_calls, call);
  }
  return {command.operation,      now,
          std::move(request.own), std::move(request.partner),
          request.is_eager,       call != nullptr ? call->levels : 0,
          command.context};
}

void Dependencies::on_exit(const world::CollectiveRun& call) {
  const auto open = calls_.find(call.number);
  if (++open->second.exits == call.members.size()) calls_.erase(open);
}

}  // namespace tutti::diagnosis
