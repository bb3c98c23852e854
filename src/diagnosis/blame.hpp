#pragma once

#include <absl/container/inlined_vector.h>

#include "diagnosis/dependencies.hpp"

namespace tutti::diagnosis {

// Charges each wait to the ranks and sites that caused it.
//
// Two ranks are level at a moment when a message or a collective ties their progress together. If one later waits for
// the other, the part of that wait by which the late rank has itself waited longer since then is passed on to the
// causes of those waits. The rest is the late rank's own doing. This is the delay analysis of Böhme et al. (ICPP 2010),
// done forwards and with a short memory for each rank.
class Blame {
 public:
  // A rank, and the site that it reached late.
  using Cause = std::pair<Rank, SiteId>;

  explicit Blame(Rank ranks) : ranks_(to_size(ranks)) {}

  void grow_to(Rank ranks) { ranks_.resize(to_size(ranks)); }

  Seconds waited(Rank rank) const { return ranks_[to_size(rank)].waited; }
  // For Arrival::waited_when_level.
  Seconds waited_when_level(Rank rank) const { return ranks_[to_size(rank)].with_all.own_waited; }
  Seconds waited_when_level(Rank rank, world::Context context) const;

  // The operation's rank has waited so long for its partner.
  void charge(const Dependency& dependency, Seconds wait);
  // Notes that the operation's rank, which had by then waited so long in all, was level with its partner as that came.
  void level(const Dependency& dependency, Seconds waited_by_then);

  // Summed over the ranks that waited.
  const absl::flat_hash_map<Cause, Seconds>& causes() const { return causes_; }

 private:
  struct Level {
    std::uint64_t with = 0;  // a lower rank, or a communicator
    Seconds time = -1;
    Seconds own_waited = 0;
    Seconds other_waited = 0;
  };
  struct Delay {
    Cause cause;
    Seconds seconds;
    Seconds waited_after;
  };
  struct RankState {
    Seconds waited = 0;
    Level with_all;
    std::vector<Level> with_ranks;
    std::vector<Level> with_groups;
    std::vector<Delay> delays;  // those of its waits that are large for their age
  };
  using Shares = absl::InlinedVector<std::pair<Cause, Seconds>, 16>;

  static void note_level(std::vector<Level>& levels, const Level& level);
  Shares inherited(const RankState& waiter, Seconds waiter_since, const Arrival& late, Seconds late_since) const;
  void add(RankState& waiter, Cause cause, Seconds seconds);

  std::vector<RankState> ranks_;
  absl::flat_hash_map<Cause, Seconds> causes_;
};

}  // namespace tutti::diagnosis
