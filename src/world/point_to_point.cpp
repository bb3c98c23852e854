#include "world/point_to_point.hpp"

#include "world/failure.hpp"

namespace tutti::world {
namespace {

using protocol::any_source;
using protocol::any_tag;

// The earliest entry of a map or set that is filed under the key's pattern.
template <typename Entries>
auto earliest(Entries& entries, typename Entries::key_type key) {
  key.place = 0;
  const auto found = entries.lower_bound(key);
  key.place = ~std::uint64_t{0};
  if (found == entries.end()) return found;
  if constexpr (requires { found->first; }) {
    return found->first < key ? found : entries.end();
  } else {
    return *found < key ? found : entries.end();
  }
}

}  // namespace

PointToPoint::PointToPoint(Simulation& simulation, RequestTable& requests, FlowControl& flow_control,
                           const Observers& observers)
    : simulation_(simulation), requests_(requests), flow_control_(flow_control), observers_(observers) {
  queues_.reserve(to_size(requests.processes()));
  grow_to(requests.processes());
}

void PointToPoint::send(const Posted& command, Piece data) {
  const protocol::MessageFields& fields = command.message;
  const Bytes bytes = command.payload_bytes;
  const SendCost cost = simulation_.platform().model.calls.send_cost(bytes, fields.mode);
  require_sane(queues_.has(fields.peer) && fields.tag != any_tag &&
                   cost.completes_at_once == (command.request == protocol::no_request),
               command.process);
  RequestTable::Request* const request = cost.completes_at_once ? nullptr : &requests_.begin(command);
  if (!request) observers_.tell(&RunObserver::on_complete, command, protocol::Result(), simulation_.now());
  const MessageId id =
      simulation_.send(command.rank(), world_rank_of(fields.peer), bytes, fields.mode, requests_.completer(command));
  const protocol::Result result{.sender_rank = fields.sender_rank,
                                .tag = fields.tag,
                                .bytes = bytes,
                                .matched = command.operation,
                                .overhead = cost.receive_overhead,
                                .signature = fields.signature};
  const std::uint64_t place =
      offer(fields.peer, {id, command.context, command.process, result, cost.completes_at_once, std::move(data)});
  if (request) request->place = place;
}

void PointToPoint::receive(const Posted& command) {
  RequestTable::Request& request = requests_.begin(command);
  const std::optional<std::uint64_t> place = find_message(command);
  if (!place) return await_message(request);
  match(command, remove(queues_[command.process], *place));
}

void PointToPoint::probe(const Posted& command) {
  RequestTable::Request& request = requests_.begin(command);
  MatchQueues& queues = queues_[command.process];
  if (const std::optional<std::uint64_t> place = find_message(command)) {
    if (match(command, queues.unexpected.at(*place))) remove(queues, *place);
  } else if (command.message.is_blocking) {
    await_message(request);
  } else {
    requests_.of(command.process).failed_probe = command;
    requests_.complete(command.process, {command.request, protocol::Ending::nothing_found});
  }
}

void PointToPoint::receive_claimed(const Posted& command) {
  requests_.begin(command);
  const auto claimed = claimed_.extract({command.process, command.message.claim});
  require_sane(!claimed.empty(), command.process);
  match(command, claimed.mapped());
}

void PointToPoint::cancel(const Posted& command) {
  const auto& requests = requests_.of(command.process).requests;
  require_sane(requests.has(command.request), command.process);
  const RequestTable::Request& request = requests[command.request];
  const protocol::MessageFields& fields = request.command.message;
  if (request.command.kind == Kind::send && queues_[fields.peer].unexpected.contains(request.place)) {
    remove(queues_[fields.peer], request.place);
  } else if (request.command.kind != Kind::receive ||
             queues_[command.process].posted.erase({request.command.context, fields.peer, fields.tag, request.place}) ==
                 0) {
    return;
  }
  requests_.complete(command.process, {command.request, protocol::Ending::cancelled});
}

auto PointToPoint::patterns_of(const MatchQueues& queues, const Message& message, std::uint64_t place)
    -> absl::InlinedVector<MatchKey, 4> {
  const int tag = message.result.tag;
  absl::InlinedVector<MatchKey, 4> keys = {{message.context, message.sender, tag, place}};
  if (!queues.uses_wildcards) return keys;
  keys.push_back({message.context, any_source, tag, place});
  if (tag < 0) return keys;  // the library's own
  keys.push_back({message.context, message.sender, any_tag, place});
  keys.push_back({message.context, any_source, any_tag, place});
  return keys;
}

void PointToPoint::file(MatchQueues& queues, const Message& message, std::uint64_t place) {
  for (const MatchKey& key : patterns_of(queues, message, place)) queues.patterns.insert(key);
}

PointToPoint::Message PointToPoint::remove(MatchQueues& queues, std::uint64_t place) {
  Message message = std::move(queues.unexpected.extract(place).mapped());
  for (const MatchKey& key : patterns_of(queues, message, place)) queues.patterns.erase(key);
  if (message.is_buffered) flow_control_.remove(message.sender, message.result.bytes);
  return message;
}

std::optional<std::uint64_t> PointToPoint::find_message(const Posted& command) {
  const protocol::MessageFields& fields = command.message;
  require_sane(fields.peer == any_source || queues_.has(fields.peer), command.process);
  MatchQueues& queues = queues_[command.process];
  if ((fields.peer == any_source || fields.tag == any_tag) && !std::exchange(queues.uses_wildcards, true)) {
    for (auto& [place, message] : queues.unexpected) file(queues, message, place);
  }
  const auto found = earliest(queues.patterns, {command.context, fields.peer, fields.tag});
  return found == queues.patterns.end() ? std::nullopt : std::optional(found->place);
}

void PointToPoint::await_message(RequestTable::Request& request) {
  const Posted& command = request.command;
  request.place = next_place_++;
  queues_[command.process].posted.emplace(
      MatchKey{command.context, command.message.peer, command.message.tag, request.place}, command.request);
}

std::uint64_t PointToPoint::offer(ProcessId receiver, Message&& message) {
  MatchQueues& queues = queues_[receiver];
  // A probe leaves it to the other threads' probes and receives.
  for (;;) {
    auto first = queues.posted.end();
    for (const MatchKey& pattern : patterns_of(queues, message, 0)) {
      const auto found = earliest(queues.posted, pattern);
      if (found != queues.posted.end() && (first == queues.posted.end() || found->first.place < first->first.place))
        first = found;
    }
    if (first == queues.posted.end()) break;
    const RequestId request = queues.posted.extract(first).mapped();
    if (match(requests_.of(receiver).requests[request].command, message)) return 0;
  }
  if (message.is_buffered) flow_control_.add(message.sender, message.result.bytes);
  const std::uint64_t place = next_place_++;
  file(queues, queues.unexpected.emplace_hint(queues.unexpected.end(), place, std::move(message))->second, place);
  requests_.note_arrival(receiver);
  return place;
}

bool PointToPoint::match(const Posted& command, const Message& message) {
  observers_.tell(&RunObserver::on_match, command, message.result.matched, simulation_.now());
  protocol::Result result = message.result;
  result.request = command.request;
  if (command.kind != Kind::probe) {
    require_sane(command.message.room >= 0, command.process);
    const Piece kept = message.data.part(0, std::min(command.message.room, message.data.size()));
    const std::uint32_t delivery = deliveries_.put({command.process, result, kept});
    simulation_.receive(message.id, Callback::to<&PointToPoint::on_arrival>(this, delivery));
    return true;
  }
  result.overhead = 0;
  requests_.complete(command.process, result);
  if (command.message.claims) claimed_.emplace(std::pair(command.process, result.matched), message);
  return command.message.claims;
}

void PointToPoint::on_arrival(std::uint64_t delivery) {
  const auto [receiver, result, data] = deliveries_.take(static_cast<std::uint32_t>(delivery));
  requests_.complete(receiver, result, data.size() > 0 ? Rope{data} : Rope());
}

}  // namespace tutti::world
