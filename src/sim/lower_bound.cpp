#include "sim/lower_bound.hpp"

#include <algorithm>

#include "sim/hash_index.hpp"
#include "sim/local_work.hpp"
#include "sim/message_cost.hpp"
#include "sim/path.hpp"

namespace tutti::inline sim {
namespace {

// An alltoall has a way for each pair of hosts, which would take gigabytes.
constexpr Index remembered_ways = 1U << 16U;

// Runs one rank at a time, as if every other rank were always ready for it.
// A batch's cost_of_waiting holds the earliest time at which it can finish.
class OptimisticExecutor final : public Executor {
 public:
  OptimisticExecutor(const Platform& platform, const Placement& placement, Bytes element_bytes)
      : platform_(platform),
        placement_(placement),
        element_bytes_(element_bytes),
        costs_(platform.model),
        link_busy_(to_size(platform.link_count())) {}

  void walk(const Plan& plan, const Arguments& arguments) {
    if (ways_.extent() > remembered_ways) forget_ways();
    host_ = placement_[to_size(arguments.rank)];
    clock_ = cpu_time_ = plan.shape().size() > 1 ? platform_.model.collective_overhead : 0;
    work_.begin(platform_.model.memory, plan.shape(), arguments);
    plan.start(*this, arguments).begin();
    bound.seconds = std::max({bound.seconds, clock_, cpu_time_});
  }

  void post_send(Rank to, Slice data, Batch& batch) override {
    const MessageCost& cost = costs_.of(data.count * element_bytes_);
    spend(std::min(cost.blocking_overhead, cost.nonblocking_overhead));
    ++bound.messages;
    if (!cost.completes_at_once) finish_after(batch, clock_, way(host_, placement_[to_size(to)]), cost);
  }

  void post_receive(Rank from, Slice into, Batch& batch) override {
    const MessageCost& cost = costs_.of(into.count * element_bytes_);
    const Way& incoming = way(placement_[to_size(from)], host_);
    cpu_time_ += cost.receive_overhead + work_.first_touch(into);
    finish_after(batch, cost.is_eager ? 0 : clock_, incoming, cost);
    for (const LinkCost& crossed : std::span(link_costs_).subspan(incoming.first_cost, incoming.costs)) {
      Seconds& busy = link_busy_[to_size(crossed.link)];
      busy += std::max(0.0, least_work(cost) - platform_.model.precision * incoming.cap) * crossed.seconds_per_byte;
      bound.seconds = std::max(bound.seconds, busy);
    }
  }

  bool suspend_for(Batch& batch, std::coroutine_handle<> /*waiter*/) override {
    clock_ = std::max(clock_, std::exchange(batch.cost_of_waiting, 0));
    return false;
  }

  void copy(Slice /*from*/, Slice to) override { spend(work_.copy(to).core); }
  void copy_strided(Slice from, Count /*from_stride*/, Slice to, Count /*to_stride*/, Count runs) override {
    copy(from, to.first(to.count * runs));
  }
  void reduce(Slice left, Slice right, Slice into) override { spend(work_.reduce(left, right, into).core); }
  Buffer allocate(Count count) override { return work_.allocate(count); }

  Prediction bound;

 private:
  struct Way {
    Ends key;
    Index next_in_slot;
    Seconds latency;
    BytesPerSecond cap;
    std::size_t first_cost;
    std::size_t costs;
  };
  struct LinkCost {
    LinkId link;
    Seconds seconds_per_byte;
  };

  // Any message may find a whole burst allowance.
  double least_work(const MessageCost& cost) const { return std::max(0.0, cost.work - platform_.model.burst_bytes); }

  void spend(Seconds time) {
    clock_ += time;
    cpu_time_ += time;
  }

  // Both events of a flow may come early by the model's precision.
  void finish_after(Batch& batch, Seconds start, const Way& way, const MessageCost& cost) const {
    const double handshakes = cost.completes_at_once ? 0 : platform_.model.handshake_latencies;
    const Seconds flight = (handshakes + cost.latency_factor) * way.latency + least_work(cost) / way.cap;
    batch.cost_of_waiting = std::max(batch.cost_of_waiting, start + flight - 2 * platform_.model.precision);
  }

  void forget_ways() {
    ways_ = {};
    way_of_ = HashIndex<Way>(ways_);
    link_costs_.clear();
  }

  const Way& way(HostId from, HostId to) {
    if (const Index known = way_of_.find({from, to}); known != no_index) return ways_[known];
    path_.trace(platform_, from, to);
    const std::size_t first = link_costs_.size();
    for (const Path::Crossing& crossing : path_.crossings) {
      if (crossing.link.sharing != Sharing::shared) continue;
      link_costs_.push_back({crossing.id, crossing.coefficient / crossing.link.bandwidth});
    }
    const Index index = ways_.add({{from, to}, no_index, path_.latency, path_.cap, first, link_costs_.size() - first});
    way_of_.insert(index);
    return ways_[index];
  }

  const Platform& platform_;
  const Placement& placement_;
  Bytes element_bytes_;
  MessageCostCache costs_;
  Path path_;
  Pool<Way> ways_;
  HashIndex<Way> way_of_{ways_};
  std::vector<LinkCost> link_costs_;
  std::vector<Seconds> link_busy_;
  HostId host_ = 0;
  Seconds clock_ = 0;
  Seconds cpu_time_ = 0;
  LocalWork work_;
};

}  // namespace

Prediction lower_bound(const Platform& platform, const Placement& placement, const Plan& plan, Bytes bytes,
                       const PredictOptions& options) {
  const Shape& shape = plan.shape();
  OptimisticExecutor executor(platform, placement, shape.element_bytes);
  Prediction& bound = executor.bound;
  for (Rank i = 0; i < shape.size() && bound.seconds - platform.model.precision <= options.limit &&
                   bound.messages <= options.most_messages;
       ++i) {
    executor.walk(plan, regular_arguments(shape, bytes, (options.root + i) % shape.size(), options.root));
  }
  return {std::max(0.0, bound.seconds - platform.model.precision), bound.messages};
}

}  // namespace tutti::inline sim
