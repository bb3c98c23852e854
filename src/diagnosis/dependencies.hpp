#pragma once

#include <absl/container/flat_hash_map.h>

#include <unordered_map>

#include "diagnosis/path.hpp"
#include "world/observer.hpp"

namespace tutti::diagnosis {

// A rank as it posts an operation.
struct Arrival {
  Rank rank = -1;
  SiteId site = 0;
  Seconds time = -1;
  Seconds waited = 0;             // so far
  Seconds waited_when_level = 0;  // when it was last level with all ranks of this collective, or else of the run
  Path path;

  bool exists() const { return rank >= 0; }
};

// An operation that has completed, and what it had to wait for.
struct Dependency {
  world::OperationId operation;
  Seconds completed;
  Arrival own;
  Arrival partner;  // a message's other end, a lock's holder or the last rank that a collective needed, if any
  bool is_eager;    // the data set out without waiting for this rank
  Rank levels;      // for a collective that none leaves before all have entered: its ranks; otherwise 0
  world::Context context;

  // The arrival that set the data in motion.
  const Arrival& origin() const { return is_eager || partner.time > own.time ? partner : own; }
};

// Follows the operations in progress, and finds each one's partner.
class Dependencies {
 public:
  Dependencies(Rank ranks, const CallCosts& costs) : costs_(costs), ranks_(to_size(ranks)) {}

  void grow_to(Rank ranks) { ranks_.resize(to_size(ranks)); }

  // As in world::RunObserver.
  void on_post(const world::Posted& command, Arrival arrival);
  void on_match(const world::Posted& receive, world::OperationId send);
  void on_grant(const world::Posted& lock, world::ProcessId releaser);
  void on_entry(const world::CallArguments& own, const world::CollectiveRun& call);
  void on_exit(const world::CollectiveRun& call);
  void on_message(Rank from, Rank to, Bytes payload, Seconds sent) {
    if (!ranks_[to_size(to)].followed_calls.empty()) follow_message(from, to, payload, sent);
  }
  // For an operation that has a request.
  Dependency on_complete(const world::Posted& command, const protocol::Result& result, Seconds now);

 private:
  struct Send {
    Arrival arrival;
    world::RequestId request;
    bool is_eager;
  };
  struct Member {
    Arrival own;
    Arrival heard_of;  // the latest entry that the messages which it has received depended on
    Arrival held_by;   // likewise for those that it could not send before their receivers were there
    Seconds left = never;
  };
  // Where a rank may leave before others have entered, as in a broadcast, the messages tell whom it needed.
  struct OpenCall {
    Rank levels = 0;
    Arrival latest;
    absl::flat_hash_map<Rank, Member> members;  // unless it levels
    std::size_t exits = 0;
  };
  struct Request {
    Arrival own;
    Arrival partner;
    bool is_eager = false;
    OpenCall* call = nullptr;
  };
  struct RankState {
    world::IdVector<world::RequestId, Request> requests;
    std::vector<OpenCall*> followed_calls;
    Arrival latest_unlock;
  };

  Request& request_of(const world::Posted& command);
  void follow_message(Rank from, Rank to, Bytes payload, Seconds sent);

  const CallCosts& costs_;
  std::vector<RankState> ranks_;
  absl::flat_hash_map<world::OperationId, Send> unmatched_sends_;
  std::unordered_map<std::uint64_t, OpenCall> calls_;
  Arrival latest_split_;
  Arrival latest_at_port_;
};

// Whether no rank can leave such a call before all have entered it.
bool levels_ranks(const Shape& shape);

}  // namespace tutti::diagnosis
