#pragma once

#include <span>
#include <vector>

#include "sim/min_heap.hpp"
#include "sim/path.hpp"

namespace tutti::inline sim {

// Weighted max-min sharing of links between bundles: sets of flows with one route, which therefore get equal shares.
//
// A flow's rate is its weight times its bundle's level. Shares are right when every bundle is at its own ceiling, or
// has the highest level on a full link: its bottleneck. So after a change only a region is solved again: the changed
// bundles, those whose bottleneck they cross, and so on, with all others as fixed load. If one of those others turns
// out to have too much of a link, the region grows.
class ShareSolver {
 public:
  // Links are numbered in the order in which bundles first cross them.
  struct Hop {
    Index link;
    Index position;  // among the link's users
    double load;     // for each flow and unit of level. On a fat pipe, 1 if the pipe sets the bundle's ceiling, else 0
  };

  explicit ShareSolver(LinkId link_count) : index_of_link_(to_size(link_count)) {}

  // Sets up a bundle with no flows, under a new index or in place of another.
  void define(Index bundle, const Path& path);
  // The same with a weight of 1, on links that are known and shared.
  void define(Index bundle, std::span<const Hop> hops, double ceiling);

  // `flows` may be negative.
  void add_flows(Index bundle, std::int32_t flows) {
    bundles_[bundle].flows += flows;
    include(bundle);
  }
  // Removes all its flows, and takes it off its links at once.
  void withdraw(Index index);

  bool solved() const { return region_.empty(); }
  // Returns the bundles whose level may have changed. The span lasts until the next call.
  std::span<const Index> solve();

  double level(Index bundle) const { return bundles_[bundle].level; }
  double weight(Index bundle) const { return bundles_[bundle].weight; }
  double ceiling(Index bundle) const { return bundles_[bundle].ceiling; }
  Index bottleneck(Index bundle) const { return bundles_[bundle].bottleneck; }
  std::span<const Hop> shared_hops(Index bundle) { return shared_hops(bundles_[bundle]); }
  bool crosses_fat_pipe(Index bundle) const { return bundles_[bundle].all_hops > bundles_[bundle].shared_hops; }

  std::size_t link_count() const { return links_.size(); }
  BytesPerSecond bandwidth(Index link) const { return links_[link].bandwidth; }
  Index held_by(Index link) const { return links_[link].held; }
  bool is_in_use(Index link) const { return !links_[link].users.empty(); }

 private:
  enum class State : std::uint8_t { outside, waiting, rising, fixed };

  struct Bundle {
    double level = 0;
    double weight = 1;
    double ceiling = 0;  // the level at which the cap or a fat pipe stops it
    Index first_hop = 0;
    Index shared_hops = 0;  // fat pipes follow them
    Index all_hops = 0;
    Index room_for_hops = 0;
    std::int32_t flows = 0;
    std::int32_t solved_flows = 0;  // as the links' loads count them
    Index bottleneck = no_index;
    State state = State::outside;
  };
  struct User {
    Index bundle;
    Index hop;
  };
  struct LinkState {
    BytesPerSecond bandwidth = 0;
    BytesPerSecond load = 0;  // kept only with two users or more. While solving, that of the users outside the region
    double demand = 0;        // of the users in the region, for each unit of level
    BytesPerSecond spare = 0;
    double rising_demand = 0;
    Index users_inside = 0;
    Index rising_users = 0;
    Index held = 0;  // bundles whose bottleneck it is; on a fat pipe, whose ceiling it sets
    bool touched = false;
    bool has_stopped_all = false;  // a fat pipe, in this filling
    std::vector<User> users;
  };

  std::span<Hop> shared_hops(const Bundle& bundle) { return {hops_.data() + bundle.first_hop, bundle.shared_hops}; }
  std::span<Hop> all_hops(const Bundle& bundle) { return {hops_.data() + bundle.first_hop, bundle.all_hops}; }
  std::span<Hop> pipe_hops(const Bundle& bundle) { return all_hops(bundle).subspan(bundle.shared_hops); }

  void include(Index bundle) {
    if (bundles_[bundle].state != State::outside) return;
    bundles_[bundle].state = State::waiting;
    region_.push_back(bundle);
  }
  void include_users(const LinkState& link);

  Bundle& make_room(Index index, std::size_t hops);
  Index link_index(const Path::Crossing& crossing);
  void attach(Index index);
  void detach(Bundle& bundle);
  LinkState& touch(Index index);
  void lift(Bundle& bundle);
  void start_filling(std::size_t members);
  void fill();
  void saturate(Index index, double level);
  void reach_limit(Bundle& bundle, double level);
  void fix(Bundle& bundle, double level, Index bottleneck);
  void commit();

  std::vector<Index> index_of_link_;  // plus one; 0 until a route crosses it
  std::vector<LinkState> links_;
  std::vector<Bundle> bundles_;
  std::vector<Hop> hops_;

  std::vector<Index> region_;
  std::vector<Index> last_region_;
  std::vector<Index> touched_;  // the links that the region shares
  MinHeap<> limits_;            // the levels at which links fill up and bundles stop by themselves
  std::size_t rising_ = 0;
};

}  // namespace tutti::inline sim
