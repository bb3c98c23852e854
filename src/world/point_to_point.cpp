#include "world/point_to_point.hpp"

#include "world/failure.hpp"

namespace tutti::world {
namespace {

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

PointToPoint::PointToPoint(Simulation& simulation, Ledger& ledger) : simulation_(simulation), ledger_(ledger) {
  inboxes_.reserve(to_size(ledger.ranks()));
  for (Rank rank = 0; rank < ledger.ranks(); ++rank) inboxes_.emplace_back(&nodes_);
}

void PointToPoint::send(Rank rank, const protocol::Command& command, Piece data) {
  const protocol::MessageFields& fields = command.message;
  const Bytes bytes = command.payload_bytes;
  const SendMode mode = fields.synchronous ? SendMode::synchronous
                        : fields.buffered  ? SendMode::buffered
                                           : SendMode::standard;
  const bool at_once = simulation_.platform().model.calls.completes_at_once(bytes, mode);
  require_sane(fields.peer >= 0 && fields.peer < ledger_.ranks() && fields.tag != protocol::any_tag &&
                   at_once == (command.ticket == protocol::no_ticket),
               rank);
  if (!at_once) ledger_.begin(rank, command);
  const CostModel& model = simulation_.platform().model;
  const Seconds overhead = at_once || model.calls.overheads_on_rendezvous ? model.calls.receive_overhead.at(bytes) : 0;
  const MessageId id = simulation_.send(rank, fields.peer, bytes, mode, ledger_.finisher(rank, command.ticket));
  offer(fields.peer,
        {id, command.context, rank, fields.sender_rank, fields.tag, fields.letter, bytes, overhead, std::move(data)});
}

void PointToPoint::receive(Rank rank, const protocol::Command& command) {
  Ledger::Operation& operation = ledger_.begin(rank, command);
  const std::optional<std::uint64_t> place = find_message(rank, command);
  if (!place) return await_message(rank, operation);
  Message message = remove(inboxes_[to_size(rank)], *place);
  match(rank, command, message);
}

void PointToPoint::probe(Rank rank, const protocol::Command& command) {
  Ledger::Operation& operation = ledger_.begin(rank, command);
  Inbox& inbox = inboxes_[to_size(rank)];
  if (const std::optional<std::uint64_t> place = find_message(rank, command)) {
    if (match(rank, command, inbox.messages.at(*place))) remove(inbox, *place);
  } else if (command.message.blocking) {
    await_message(rank, operation);
  } else {
    ledger_.finish(rank, {.ticket = command.ticket, .cancelled = 1});
  }
}

void PointToPoint::receive_claimed(Rank rank, const protocol::Command& command) {
  ledger_.begin(rank, command);
  auto claimed = claimed_.extract({rank, command.message.claim});
  require_sane(!claimed.empty(), rank);
  match(rank, command, claimed.mapped());
}

void PointToPoint::cancel(Rank rank, const protocol::Command& command) {
  const std::vector<Ledger::Operation>& operations = ledger_.account(rank).operations;
  require_sane(command.ticket < operations.size(), rank);
  const Ledger::Operation& operation = operations[command.ticket];
  const protocol::Command& posted = operation.command;
  if (posted.kind != protocol::Kind::receive) return;
  if (inboxes_[to_size(rank)].receives.erase(
          {posted.context, posted.message.peer, posted.message.tag, operation.place}) > 0) {
    ledger_.finish(rank, {.ticket = command.ticket, .cancelled = 1});
  }
}

const PointToPoint::Message* PointToPoint::first_unmatched(Rank rank) const {
  const auto& messages = inboxes_[to_size(rank)].messages;
  return messages.empty() ? nullptr : &messages.begin()->second;
}

auto PointToPoint::patterns_of(const Inbox& inbox, const Message& message, std::uint64_t place)
    -> absl::InlinedVector<Key, 4> {
  absl::InlinedVector<Key, 4> keys = {{message.context, message.sender, message.tag, place}};
  if (!inbox.uses_wildcards) return keys;
  keys.push_back({message.context, protocol::any_source, message.tag, place});
  if (message.tag < 0) return keys;  // the library's own
  keys.push_back({message.context, message.sender, protocol::any_tag, place});
  keys.push_back({message.context, protocol::any_source, protocol::any_tag, place});
  return keys;
}

void PointToPoint::file(Inbox& inbox, const Message& message, std::uint64_t place) {
  for (const Key& key : patterns_of(inbox, message, place)) inbox.patterns.insert(key);
}

PointToPoint::Message PointToPoint::remove(Inbox& inbox, std::uint64_t place) {
  Message message = std::move(inbox.messages.extract(place).mapped());
  for (const Key& key : patterns_of(inbox, message, place)) inbox.patterns.erase(key);
  return message;
}

std::optional<std::uint64_t> PointToPoint::find_message(Rank rank, const protocol::Command& command) {
  const protocol::MessageFields& fields = command.message;
  require_sane(fields.peer >= protocol::any_source && fields.peer < ledger_.ranks(), rank);
  Inbox& inbox = inboxes_[to_size(rank)];
  if ((fields.peer == protocol::any_source || fields.tag == protocol::any_tag) &&
      !std::exchange(inbox.uses_wildcards, true)) {
    for (auto& [place, message] : inbox.messages) file(inbox, message, place);
  }
  const auto found = earliest(inbox.patterns, {command.context, fields.peer, fields.tag});
  return found == inbox.patterns.end() ? std::nullopt : std::optional(found->place);
}

void PointToPoint::await_message(Rank rank, Ledger::Operation& operation) {
  const protocol::Command& command = operation.command;
  operation.place = next_place_++;
  inboxes_[to_size(rank)].receives.emplace(
      Key{command.context, command.message.peer, command.message.tag, operation.place}, command.ticket);
}

void PointToPoint::offer(Rank receiver, Message message) {
  Inbox& inbox = inboxes_[to_size(receiver)];
  auto first = inbox.receives.end();
  for (const Key& pattern : patterns_of(inbox, message, 0)) {
    const auto found = earliest(inbox.receives, pattern);
    if (found != inbox.receives.end() && (first == inbox.receives.end() || found->first.place < first->first.place))
      first = found;
  }
  if (first != inbox.receives.end()) {
    const protocol::Ticket ticket = inbox.receives.extract(first).mapped();
    if (match(receiver, ledger_.account(receiver).operations[ticket].command, message)) return;
  }
  const std::uint64_t place = next_place_++;
  file(inbox, inbox.messages.emplace_hint(inbox.messages.end(), place, std::move(message))->second, place);
}

bool PointToPoint::match(Rank receiver, const protocol::Command& command, Message& message) {
  if (command.kind != protocol::Kind::probe) {
    require_sane(command.message.room >= 0, receiver);
    const MessageId id = message.id;
    const std::uint32_t delivery =
        deliveries_.put({receiver, command.ticket, command.message.room, std::move(message)});
    simulation_.receive(id, Callback::to<&PointToPoint::on_arrival>(this, delivery));
    return true;
  }
  const std::uint64_t claim = command.message.claiming ? next_place_++ : 0;
  const protocol::LetterId letter = claim != 0 ? message.letter : protocol::no_letter;
  ledger_.finish(receiver, {command.ticket, message.sender_rank, message.tag, 0, letter, message.bytes, claim});
  if (claim != 0) claimed_.emplace(std::pair(receiver, claim), std::move(message));
  return claim != 0;
}

void PointToPoint::on_arrival(std::uint64_t delivery) {
  const auto [receiver, ticket, room, message] = deliveries_.take(delivery);
  const Bytes kept = std::min(room, message.data.size());
  ledger_.finish(receiver,
                 {.ticket = ticket,
                  .sender_rank = message.sender_rank,
                  .tag = message.tag,
                  .letter = message.letter,
                  .bytes = message.bytes,
                  .overhead = message.receive_overhead},
                 kept > 0 ? Rope{message.data.part(0, kept)} : Rope());
}

}  // namespace tutti::world
