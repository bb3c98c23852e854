#pragma once

#include "sim/completion_queue.hpp"
#include "sim/hash_index.hpp"
#include "sim/share_solver.hpp"

namespace tutti::inline sim {

// Keeps the speed of each bundle's lane equal to its fair share.
//
// Bundles with one bottleneck have one level, and in a scatter or an alltoall thousands of them change speed with every
// message. So they are gathered into an aggregate, which is one bundle to the solver and one carrier to the completion
// queue. That is exact as long as the link that they all cross, the hub, is the aggregate's bottleneck; if another link
// is, the members on it are evicted and the shares are solved again.
class FlowAggregator {
 public:
  FlowAggregator(LinkId link_count, CompletionQueue& completions) : solver_(link_count), completions_(completions) {}

  // The index is also that of its lane.
  Index add_bundle(const Path& path);
  // It must have no flows.
  void remove_bundle(Index bundle) { bundles_.release(bundle); }

  // `flows` may be negative.
  void add_flows(Index index, std::int32_t flows) {
    Bundle& bundle = bundles_[index];
    if (bundle.flows == 0) {
      bundle.solves = 0;
      if (aggregates_.in_use() > 0) place_new_bundle(index);
    }
    bundle.flows += flows;
    if (bundle.aggregate == no_index) return solver_.add_flows(index, flows);
    count_flows(index, flows);
    if (bundle.flows == 0) leave(index);
  }

  void update_speeds() {
    if (!solver_.solved() || !changed_aggregates_.empty()) solve();
  }

 private:
  struct Bundle {
    std::int32_t flows = 0;
    Index aggregate = no_index;  // that it is in, or stands for
    Index position = no_index;   // among the aggregate's members; no_index if it stands for the aggregate
    Index solves = 0;            // since it was last alone and new
  };
  struct Aggregate {
    Index bundle;
    Index hub;
    double level;
    double ceiling;  // none of its members, and none of its sleeping links, stops it below this
    bool is_changed;
    std::vector<Index> members;
    std::vector<Index> awake;  // tallies
  };
  // What an aggregate puts on one link. It sleeps, unknown to the solver, while the link has no other user and cannot
  // fill.
  struct Tally {
    Ends key;  // the aggregate and the link
    Index next_in_slot;
    std::int32_t flows;
    std::int32_t tight_flows;  // those that take more of this link than of the hub
    double load;
  };
  struct LinkNote {
    Index aggregate = no_index;  // whose hub it is
    Index sleeper = no_index;
    Index tallies = 0;
    std::uint64_t wanted_in_round = 0;  // by a bundle that the solver has yet to put on it
  };

  void solve();
  void place_new_bundle(Index bundle);
  void announce(Index bundle);
  void aggregate_bundles(std::span<const Index> region);
  Index add_aggregate(Index hub, double level);
  void join(Index index, Index aggregate);
  void leave(Index index);
  void evict(Index aggregate, Index link);
  void count_flows(Index bundle, std::int32_t flows);
  void wake(LinkNote& note);
  void mark_changed(Index aggregate);
  void redefine(Index aggregate);
  bool falls_asleep(Aggregate& aggregate, Index tally);

  ShareSolver solver_;
  CompletionQueue& completions_;
  Pool<Bundle> bundles_;
  Pool<Aggregate> aggregates_;
  Pool<Tally> tallies_;
  HashIndex<Tally> tally_of_{tallies_};
  std::vector<LinkNote> notes_;  // by the solver's numbering of links
  std::vector<Index> changed_aggregates_;
  std::uint64_t round_ = 1;
  std::vector<std::pair<Index, Index>> moves_;  // an aggregate or a bundle, and its bottleneck
  std::vector<ShareSolver::Hop> hops_;
};

}  // namespace tutti::inline sim
