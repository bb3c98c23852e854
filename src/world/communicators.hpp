#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "collective/layout.hpp"
#include "world/ledger.hpp"

namespace tutti::world {

// The ranks of a communicator, shared with its duplicates.
struct Membership {
  Membership(std::vector<Rank> world_ranks, const Placement& placement);

  std::vector<Rank> ranks;
  NodeTable nodes;
};

struct Communicator {
  Rank size() const { return static_cast<Rank>(members->ranks.size()); }

  std::shared_ptr<const Membership> members;
  std::string name;
  std::vector<std::uint64_t> calls_entered;  // by each member
  Rank releases = 0;

  // The split that some members have entered.
  struct Applicant {
    int colour;
    int key;
    Rank rank;
    protocol::Ticket ticket;
    auto operator<=>(const Applicant&) const = default;
  };
  std::vector<Applicant> applicants;
  std::uint64_t splits = 0;
};

// The communicators that exist. Ranks derive contexts themselves, so only a split makes them wait for each other.
class Communicators {
 public:
  Communicators(const Placement& placement, Ledger& ledger, Heap& heap);

  // Each member declares; the first one counts.
  void declare(Rank rank, protocol::Context context, std::span<const Rank> world_ranks);
  void duplicate(Rank rank, protocol::Context context, protocol::Context original);
  void release(protocol::Context context);
  void split(Rank rank, const protocol::Command& command);

  // The communicator in which world rank `rank` claims to be `member`.
  Communicator& of_member(Rank rank, protocol::Context context, Rank member);
  const Communicator* find(protocol::Context context) const;
  std::string name_of(protocol::Context context) const;

 private:
  void add(protocol::Context context, std::shared_ptr<const Membership> members);

  const Placement& placement_;
  Ledger& ledger_;
  Heap& heap_;
  std::unordered_map<protocol::Context, Communicator> by_context_;
  std::uint64_t made_ = 0;
};

}  // namespace tutti::world
