#pragma once

#include <map>
#include <memory_resource>
#include <optional>
#include <set>

#include "world/ledger.hpp"
#include "world/numbered.hpp"

namespace tutti::world {

// Matches the program's own sends and receives in MPI's order, and has the simulation carry them.
class PointToPoint {
 public:
  struct Message {
    MessageId id;
    protocol::Context context;
    Rank sender;
    Rank sender_rank;  // in the communicator
    int tag;
    protocol::LetterId letter;
    Bytes bytes;
    Seconds receive_overhead;
    Piece data;  // empty in a run without payloads
  };

  PointToPoint(Simulation& simulation, Ledger& ledger);

  void send(Rank rank, const protocol::Command& command, Piece data);
  void receive(Rank rank, const protocol::Command& command);
  void probe(Rank rank, const protocol::Command& command);
  void receive_claimed(Rank rank, const protocol::Command& command);
  void cancel(Rank rank, const protocol::Command& command);

  // The first message to `rank` that no receive has taken, or null.
  const Message* first_unmatched(Rank rank) const;

 private:
  // A receive's pattern or a message's envelope, and its place in the order of posting.
  struct Key {
    protocol::Context context;
    Rank sender;
    int tag;
    std::uint64_t place;
    auto operator<=>(const Key&) const = default;
  };
  // A message is filed under each of the patterns that match it, once the rank has shown that it uses wildcards.
  struct Inbox {
    explicit Inbox(std::pmr::memory_resource* nodes) : receives(nodes), patterns(nodes), messages(nodes) {}
    std::pmr::map<Key, protocol::Ticket> receives;  // and blocking probes
    std::pmr::set<Key> patterns;
    std::pmr::map<std::uint64_t, Message> messages;  // by place
    bool uses_wildcards = false;
  };
  struct Delivery {
    Rank receiver;
    protocol::Ticket ticket;
    Bytes room;
    Message message;
  };

  static absl::InlinedVector<Key, 4> patterns_of(const Inbox& inbox, const Message& message, std::uint64_t place);
  static void file(Inbox& inbox, const Message& message, std::uint64_t place);
  static Message remove(Inbox& inbox, std::uint64_t place);
  std::optional<std::uint64_t> find_message(Rank rank, const protocol::Command& command);
  void await_message(Rank rank, Ledger::Operation& operation);
  void offer(Rank receiver, Message message);
  // Returns whether the receive or probe took the message.
  bool match(Rank receiver, const protocol::Command& command, Message& message);
  void on_arrival(std::uint64_t delivery);

  Simulation& simulation_;
  Ledger& ledger_;
  std::pmr::unsynchronized_pool_resource nodes_;
  std::vector<Inbox> inboxes_;
  std::map<std::pair<Rank, std::uint64_t>, Message> claimed_;
  Numbered<Delivery> deliveries_;
  std::uint64_t next_place_ = 1;
};

}  // namespace tutti::world
