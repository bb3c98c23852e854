#pragma once

#include <memory>

#include "world/communicators.hpp"
#include "world/failure.hpp"
#include "world/flow_control.hpp"
#include "world/payloads/call_buffers.hpp"

namespace tutti::world {

// Pairs up the ranks' collective calls, checks that they agree, and runs the selected algorithm.
class CollectiveCalls {
 public:
  CollectiveCalls(Simulation& simulation, const Selector& selector, RequestTable& requests,
                  Communicators& communicators, FlowControl& flow_control, Warnings& warnings,
                  const Observers& observers);
  ~CollectiveCalls();

  // Until then there are no payloads, only their sizes.
  void carry_payloads(PayloadArena& arena, UserOperations& operations) { store_.emplace(arena, operations); }

  void grow_to(Rank processes) { counts_.resize(to_size(processes)); }

  void add_counts(const Posted& command, Piece counts);
  void enter(const Posted& command, Piece input);

  // The world ranks that have not entered the call of this request, ascending.
  std::vector<Rank> absent_from(const RequestTable::Request& request) const;
  // For when nothing is left to happen: why some call that has begun can never end, if it is for the order of calls.
  std::optional<std::string> find_crossed_calls() const;
  // Throws if some ranks made a call that the others never did.
  void check_all_complete() const;

 private:
  struct Choice;
  struct OpenCall;
  struct Participant;
  struct CallKey {
    Context context;
    bool is_blocking;
    std::uint64_t place;
    auto operator<=>(const CallKey&) const = default;
  };

  std::vector<Rank> absent_from(const CallKey& key) const;
  std::shared_ptr<const Choice> choose(const Shape& shape, const std::shared_ptr<const Membership>& members);
  void check(OpenCall& call, const CallArguments& own, std::uint64_t position);
  void on_done(std::uint64_t number);

  Simulation& simulation_;
  const Selector& selector_;
  RequestTable& requests_;
  Communicators& communicators_;
  FlowControl& flow_control_;
  Warnings& warnings_;
  const Observers& observers_;
  std::optional<PayloadStore> store_;
  IdVector<ThreadId, std::vector<Piece>> counts_;                // for each one's next call
  std::multimap<Count, std::shared_ptr<const Choice>> choices_;  // by the shape's count
  std::map<CallKey, std::unique_ptr<OpenCall>> open_;
  SlotTable<std::unique_ptr<Participant>> participants_;
  std::uint64_t calls_opened_ = 0;
  CollectiveRunner runner_;
};

}  // namespace tutti::world
