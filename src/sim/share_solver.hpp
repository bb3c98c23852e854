#pragma once

#include <span>
#include <vector>

#include "sim/completion_queue.hpp"
#include "sim/path.hpp"

namespace tutti::inline sim {

// Weighted max-min sharing of links between bundles: sets of flows with one route, which therefore get equal shares.
//
// A flow's rate is its weight times its bundle's level. A bundle is at its own ceiling, or is held by a full link, its
// bottleneck, and has that link's level. Shares are right when no bundle is above the level of a link that it crosses.
// After a change, each link that is out of balance settles: it divides itself anew among its users, taking the other
// links' levels as given. That changes the load on those links, which may have to settle in turn.
//
// The bundles that a link holds ride on one carrier of the completion queue, so their speed follows every change on the
// link at no cost. With a tolerance, the link settles, and so tells the others, only once the changes add up to that.
class ShareSolver {
 public:
  ShareSolver(const Platform& platform, CompletionQueue& completions);

  // The index is also that of its lane.
  Index add_bundle(const Path& path);
  // It must have no flows.
  void remove_bundle(Index bundle) { free_bundles_.push_back(bundle); }
  // `flows` may be negative.
  void add_flows(Index index, std::int32_t flows);

  // Gives each bundle's lane the speed of its fair share.
  void update_speeds() {
    if (!touched_.empty() || !newcomers_.empty()) solve();
  }

 private:
  static constexpr double unlimited = std::numeric_limits<double>::infinity();
  // In place of a bottleneck: for a bundle at its ceiling, and for one that has no level yet.
  static constexpr Index no_link = no_index;
  static constexpr Index every_link = no_index - 1;

  struct Share {
    double level = 0;
    Index bottleneck = every_link;
  };
  struct Hop {
    Index link;      // links are numbered in the order in which bundles first cross them
    Index position;  // among the link's users
    double load;     // for each flow and unit of level. On a fat pipe, 1 if the pipe sets the bundle's ceiling, else 0
  };
  struct Bundle {
    Share share;
    double ceiling = 0;  // the level at which the cap or a fat pipe stops it
    double weight = 1;
    std::int32_t flows = 0;
    Index first_hop = 0;
    Index shared_hops = 0;  // fat pipes follow them
    Index all_hops = 0;
    Index room_for_hops = 0;
  };
  struct User {
    Index bundle;
    Index hop;
    double load;
  };
  struct alignas(64) LinkState {
    BytesPerSecond bandwidth = 0;
    BytesPerSecond spare = 0;  // what the bundles that it does not hold leave of it
    double demand = 0;         // of those that it holds, for each unit of level
    double level = unlimited;  // as it last settled; unlimited if it is not full, or is about to settle
    std::vector<User> users;
    Index held = 0;
    bool is_pipe : 1 = false;
    bool must_settle : 1 = false;  // even if it is in balance
    bool is_touched = false;
    bool is_queued = false;
    bool is_changed = false;

    // A user's load for each unit of level.
    void add(double load, double at_level, bool is_held) { is_held ? demand += load : spare -= load * at_level; }
    void remove(double load, double at_level, bool is_held) { add(-load, at_level, is_held); }
  };
  // Over all the bundles that have ever crossed a fat pipe. It matters only if their ceilings differ.
  struct PipeCeilings {
    double lowest_set = unlimited;
    double highest = 0;
  };
  // What a bundle asks of a link that settles.
  struct Claim {
    Index bundle;
    bool is_loose;
    Share limit;      // what it can have elsewhere
    double rises_to;  // the link holds it at any level below this
    double demand;
  };

  std::span<Hop> all_hops(const Bundle& bundle) { return {hops_.data() + bundle.first_hop, bundle.all_hops}; }
  std::span<Hop> shared_hops(const Bundle& bundle) { return all_hops(bundle).first(bundle.shared_hops); }
  std::span<Hop> pipe_hops(const Bundle& bundle) { return all_hops(bundle).subspan(bundle.shared_hops); }

  Index link_index(const Path::Crossing& crossing);
  void attach(Index index);
  void detach(Bundle& bundle);
  void touch(Index index);
  void touch_pipes(const Bundle& bundle);
  void release(Index link);

  void solve();
  void place(Index index);
  void queue_unbalanced_links();
  double tolerance_of(const LinkState& link) const;
  static double likely_level(const LinkState& link);
  // Whether its bottleneck is settling, or is about to.
  bool is_loose(const Bundle& bundle) const {
    return bundle.share.bottleneck != no_link && links_[bundle.share.bottleneck].is_queued;
  }
  bool is_unbalanced(const LinkState& link) const;
  Share limit_beside(const Bundle& bundle, Index link);
  void look_ahead(std::span<const User> users, std::size_t position) const;
  void settle(Index index);
  void settle_pipe(Index index);
  void assign(Index index, Share share);
  void set_speeds();

  CompletionQueue& completions_;
  double model_tolerance_;
  double least_tolerance_;
  double tolerance_per_user_ = 0;
  std::int64_t claims_heard_ = 0;

  std::vector<Index> index_of_link_;  // plus one; 0 until a route crosses it
  std::vector<LinkState> links_;
  std::vector<PipeCeilings> pipe_ceilings_;  // by link, up to the last pipe
  std::vector<Bundle> bundles_;
  std::vector<Index> free_bundles_;
  std::vector<Hop> hops_;

  std::vector<Index> newcomers_;  // bundles with no level yet
  std::vector<Index> touched_;    // links whose balance is to be checked
  MinHeap<> unbalanced_;          // the lowest level settles first, since higher ones depend on it
  std::vector<Claim> claims_;
  std::vector<Index> changed_links_;
  std::vector<Index> moved_bundles_;
};

}  // namespace tutti::inline sim
