#pragma once

#include <memory_resource>

#include "support/slot_table.hpp"
#include "world/flow_control.hpp"
#include "world/request_table.hpp"

namespace tutti::world {

// Matches the program's own sends and receives in MPI's order, and has the simulation carry them.
class PointToPoint {
 public:
  struct Message {
    MessageId id;
    Context context;
    ProcessId sender;
    protocol::Result result;  // for whichever request finds it
    bool is_buffered;         // its send has completed
    Piece data;               // empty in a run without payloads
  };

  PointToPoint(Simulation& simulation, RequestTable& requests, FlowControl& flow_control, const Observers& observers);

  void grow_to(Rank processes) {
    while (std::ssize(queues_) < processes) queues_.emplace_back(&nodes_);
  }

  void send(const Posted& command, Piece data);
  void receive(const Posted& command);
  void probe(const Posted& command);
  void receive_claimed(const Posted& command);
  // Ends a send or receive that has not been matched yet. Anything else goes on.
  void cancel(const Posted& command);

  // The messages to a process that no receive has taken, by their place in the order of matching.
  const auto& unexpected(ProcessId receiver) const { return queues_[receiver].unexpected; }

 private:
  // A receive's pattern or a message's envelope, and its place in the order of posting.
  struct MatchKey {
    Context context;
    ProcessId sender;
    int tag;
    std::uint64_t place;
    auto operator<=>(const MatchKey&) const = default;
  };
  // A message is filed under each of the patterns that match it, once the process has shown that it uses wildcards.
  struct MatchQueues {
    explicit MatchQueues(std::pmr::memory_resource* nodes) : posted(nodes), unexpected(nodes), patterns(nodes) {}
    std::pmr::map<MatchKey, RequestId> posted;  // receives and blocking probes
    std::pmr::map<std::uint64_t, Message> unexpected;
    std::pmr::set<MatchKey> patterns;
    bool uses_wildcards = false;
  };
  struct Delivery {
    ProcessId receiver;
    protocol::Result result;
    Piece data;
  };

  static absl::InlinedVector<MatchKey, 4> patterns_of(const MatchQueues& queues, const Message& message,
                                                      std::uint64_t place);
  static void file(MatchQueues& queues, const Message& message, std::uint64_t place);
  Message remove(MatchQueues& queues, std::uint64_t place);
  std::optional<std::uint64_t> find_message(const Posted& command);
  void await_message(RequestTable::Request& request);
  // Returns its place if it has to wait.
  std::uint64_t offer(ProcessId receiver, Message&& message);
  // Returns whether the receive or probe took the message.
  bool match(const Posted& command, const Message& message);
  void on_arrival(std::uint64_t delivery);

  Simulation& simulation_;
  RequestTable& requests_;
  FlowControl& flow_control_;
  const Observers& observers_;
  std::pmr::unsynchronized_pool_resource nodes_;
  IdVector<ProcessId, MatchQueues> queues_;
  std::map<std::pair<ProcessId, OperationId>, Message> claimed_;
  SlotTable<Delivery> deliveries_;
  std::uint64_t next_place_ = 1;
};

}  // namespace tutti::world
