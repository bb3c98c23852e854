#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "collective/layout.hpp"
#include "world/request_table.hpp"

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
  // By each member. Blocking and non-blocking calls match apart, as in MPICH.
  std::vector<std::array<std::uint64_t, 2>> calls_entered;
  Rank releases = 0;

  // The split that some members have entered.
  struct SplitEntry {
    int colour;
    int key;
    Rank rank;
    RequestId request;
    auto operator<=>(const SplitEntry&) const = default;
  };
  std::vector<SplitEntry> split_entries;
  std::uint64_t splits = 0;
};

// The communicators that exist. Ranks derive contexts themselves, so only a split makes them wait for each other.
class Communicators {
 public:
  Communicators(const Placement& placement, RequestTable& requests, PayloadArena& arena);

  // A job's MPI_COMM_WORLD.
  void add_world(Rank first, Rank size);
  // Each member declares; the first one counts.
  void declare(const Posted& command, std::span<const ProcessId> members);
  void duplicate(const Posted& command);
  // Says whether that ends a connection.
  bool release(Context context);
  void split(const Posted& command);

  // The communicator in which the command's process claims to be `member`.
  Communicator& of_member(const Posted& command, Rank member);
  const Communicator* find(Context context) const;
  std::string name_of(Context context) const;
  // The communicators that span several jobs and that no member has freed, each with those jobs' first processes.
  const std::map<Context, std::set<Rank>>& connections() const { return connections_; }

 private:
  void add(Context context, std::shared_ptr<const Membership> members);

  const Placement& placement_;
  RequestTable& requests_;
  PayloadArena& arena_;
  std::unordered_map<Context, Communicator> by_context_;
  std::vector<Rank> job_starts_;
  std::map<Context, std::set<Rank>> connections_;
  std::uint64_t made_ = 0;
};

}  // namespace tutti::world
