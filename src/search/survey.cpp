#include "search/survey.hpp"

#include <algorithm>

#include "sim/local_work.hpp"
#include "sim/message_cost.hpp"

namespace tutti::search {
namespace {

struct Tally {
  std::int64_t sends = 0;
  std::int64_t receives = 0;
  std::int64_t opening_sends = 0;
  std::int64_t waits = 0;
  std::int64_t remote = 0;  // sends and receives
  std::int64_t exchanges = 0;
  bool has_all_as_peers = false;
  std::optional<Rank> first_source;
  // Fingerprints of the steps
  std::uint64_t order = 0;
  std::uint64_t distances = 0;
  std::uint64_t flipped_bits = 0;

  // In a tree, each rank has one edge to its parent, whichever way the data go. A rank with a message for every other
  // may send or receive any part of them, as in a scan.
  std::int64_t own_messages() const {
    if (sends == 0 || receives == 0) return sends + receives;
    return has_all_as_peers ? (sends + receives) / 2 : std::min(sends, receives);
  }
  bool has_peers_like(const Tally& other) const {
    return distances == other.distances || flipped_bits == other.flipped_bits;
  }
};

void mix(std::uint64_t& fingerprint, std::int64_t value) {
  fingerprint = (fingerprint + static_cast<std::uint64_t>(value) + 1) * 0x9e3779b97f4a7c15U;
}

// Runs a rank as if its peers were always ready, and as near as the next node.
class Surveyor final : public Executor {
 public:
  Surveyor(RouteTable& routes, const Plan& plan, Bytes bytes, Seconds limit)
      : plan_(plan),
        model_(routes.platform().model),
        costs_(model_),
        bytes_(bytes),
        limit_(limit),
        routes_{routes.between(0, 0), routes.between(0, std::min(1, plan.shape().layout.nodes() - 1))} {}

  // It stops at the first wait after a send to `until`.
  Tally walk(Rank rank, std::optional<Rank> until = {}) {
    if (least > limit_) return {};
    rank_ = rank;
    until_ = until;
    const Arguments arguments = regular_arguments(plan_.shape(), bytes_, rank);
    node_ = plan_.shape().layout.node_of(rank);
    clock_ = model_.collective_overhead;
    busy_ = {};
    tally_ = {};
    last_target_ = last_source_ = std::nullopt;
    has_arrived_ = false;
    immediate = {};
    work_.begin(model_.memory, plan_.shape(), arguments);
    plan_.start(*this, arguments).begin();
    least = std::max(least, clock_);
    tally_.has_all_as_peers = tally_.sends + tally_.receives + 1 == plan_.shape().size();
    return tally_;
  }

  void post_send(Rank to, Slice data, Batch& batch) override {
    const MessageCost& cost = costs_.of(data.count * plan_.shape().element_bytes);
    spend(std::min(cost.blocking_overhead, cost.nonblocking_overhead));
    ++tally_.sends;
    last_target_ = to;
    tally_.opening_sends += tally_.waits == 0 ? 1 : 0;
    has_arrived_ = has_arrived_ || to == until_;
    mix(tally_.order, 0);
    const Seconds flight = carry(to, cost, busy_.sending);
    if (!cost.completes_at_once) batch.cost_of_waiting = std::max(batch.cost_of_waiting, clock_ + flight);
  }

  void post_receive(Rank from, Slice into, Batch& batch) override {
    const MessageCost& cost = costs_.of(into.count * plan_.shape().element_bytes);
    busy_.core += cost.receive_overhead + work_.first_touch(into);
    if (tally_.receives++ == 0) tally_.first_source = from;
    last_source_ = from;
    mix(tally_.order, 1);
    const Seconds flight = carry(from, cost, busy_.receiving);
    batch.cost_of_waiting = std::max(batch.cost_of_waiting, (cost.is_eager ? 0 : clock_) + flight);
  }

  // A rank that is suspended is never resumed.
  bool suspend_for(Batch& batch, std::coroutine_handle<> /*waiter*/) override {
    ++tally_.waits;
    const bool is_exchange = last_target_ && last_target_ == last_source_;
    tally_.exchanges += is_exchange && plan_.shape().layout.node_of(*last_target_) != node_ ? 1 : 0;
    last_target_ = last_source_ = std::nullopt;
    mix(tally_.order, 2);
    clock_ = std::max(clock_, std::exchange(batch.cost_of_waiting, 0));
    busiest = std::max(busiest, busy_.core);
    least = std::max({least, clock_, busiest});
    return least > limit_ || has_arrived_;
  }

  void copy(Slice /*from*/, Slice to) override { spend(work_.copy(to).core); }
  void copy_strided(Slice from, Count /*from_stride*/, Slice to, Count /*to_stride*/, Count runs) override {
    copy(from, to.first(to.count * runs));
  }
  void reduce(Slice left, Slice right, Slice into) override { spend(work_.reduce(left, right, into).core); }
  Buffer allocate(Count count) override { return work_.allocate(count); }

  Seconds least = 0;
  Seconds busiest = 0;

 private:
  using LocalAndRemote = std::array<Seconds, 2>;
  struct Busy {
    Seconds core = 0;
    LocalAndRemote sending{};
    LocalAndRemote receiving{};
  };

  void spend(Seconds time) {
    clock_ += time;
    busy_.core += time;
  }

  // Returns the time from the posting of both sides to the arrival.
  Seconds carry(Rank peer, const MessageCost& cost, LocalAndRemote& busy) {
    const std::size_t way = plan_.shape().layout.node_of(peer) == node_ ? 0 : 1;
    tally_.remote += static_cast<std::int64_t>(way);
    mix(tally_.distances, peer - rank_ + (peer < rank_ ? plan_.shape().size() : 0));
    mix(tally_.flipped_bits, peer ^ rank_);
    const RouteTable::Route& route = routes_[way];
    const Seconds draining = std::max(0.0, cost.work - model_.burst_bytes) / route.top_speed;
    // The speed of one flow bounds that of many only where they share something.
    if (route.crossings > 0) busiest = std::max(busiest, busy[way] += draining);
    const double handshakes = cost.completes_at_once ? 0 : model_.handshake_latencies;
    return (handshakes + cost.latency_factor) * route.latency + draining;
  }

  const Plan& plan_;
  const CostModel& model_;
  MessageCostCache costs_;
  Bytes bytes_;
  Seconds limit_;
  std::array<RouteTable::Route, 2> routes_;
  LocalWork work_;
  Rank rank_ = 0;
  Node node_ = 0;
  std::optional<Rank> until_;
  Seconds clock_ = 0;
  Busy busy_;
  Tally tally_;
  std::optional<Rank> last_target_;  // since the last wait
  std::optional<Rank> last_source_;
  bool has_arrived_ = false;
};

}  // namespace

Survey survey_call(RouteTable& routes, const Plan& plan, Bytes bytes, Seconds limit) {
  const Layout layout = plan.shape().layout;
  Surveyor surveyor(routes, plan, bytes, limit);
  // The leader and one other rank, of the first node and of the last that is full.
  const Node last = layout.nodes() - (layout.uniform() ? 1 : 2);
  const auto walk_node = [&](Node node) {
    const Tally leader = surveyor.walk(layout.leader(node));
    const Rank members = layout.ranks_on(node);
    return std::pair(leader, members > 1 ? surveyor.walk(layout.member(node, members - 1)) : leader);
  };
  const auto [root, near_root] = walk_node(0);
  const auto [leader, member] = last > 0 ? walk_node(last) : std::pair(root, near_root);
  const Tally& other_leader = last > 0 ? leader : member;

  const std::int64_t members = layout.size() - layout.nodes();
  const std::int64_t of_a_member = (near_root.own_messages() + member.own_messages() + 1) / 2;
  const std::int64_t of_the_root = std::max(root.sends, root.receives);
  const bool is_ring_like = last > 0 && 10 * leader.remote >= 9 * std::int64_t{layout.nodes() - 1};
  const bool has_source = is_ring_like && leader.first_source && leader.waits > 0;
  const std::int64_t waits_before = has_source ? surveyor.walk(*leader.first_source, layout.leader(last)).waits - 1 : 0;
  return {.least = surveyor.least,
          .busiest = surveyor.busiest,
          .messages = of_the_root + (layout.nodes() - 1) * other_leader.own_messages() + members * of_a_member,
          .node_messages = of_the_root + (layout.ranks_on(0) - 1) * near_root.own_messages(),
          .at_once = (layout.nodes() - 1) * other_leader.opening_sends + members * member.opening_sends,
          .is_ring_like = is_ring_like,
          .exchanges = root.exchanges > 0 && leader.exchanges > 0,
          .nodes_are_alike = root.order == leader.order && near_root.order == member.order,
          .peers_are_alike = root.has_peers_like(leader) && near_root.has_peers_like(member),
          .lag = waits_before > 0 ? std::min(1.0, static_cast<double>(waits_before) / static_cast<double>(leader.waits))
                                  : 0};
}

}  // namespace tutti::search
