#include "sim/lower_bound.hpp"

#include <algorithm>

#include "sim/directory.hpp"
#include "sim/path.hpp"
#include "sim/tariff.hpp"

namespace tutti {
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
        tariff_(platform.model),
        link_busy_(to_size(platform.link_count())) {}

  void walk(const Plan& plan, const Arguments& arguments) {
    if (ways_.extent() > remembered_ways) forget_ways();
    host_ = placement_[to_size(arguments.rank)];
    clock_ = cpu_time_ = 0;
    plan.start(*this, arguments).begin();
    bound.seconds = std::max({bound.seconds, clock_, cpu_time_});
  }

  void post_send(Rank to, Slice data, Batch& batch) override {
    const MessageTerms& terms = tariff_.terms(data.count * element_bytes_);
    spend(std::min(terms.send_overhead, terms.isend_overhead));
    ++bound.messages;
    if (!terms.completes_at_once) finish_after(batch, clock_, way(host_, placement_[to_size(to)]), terms);
  }

  void post_receive(Rank from, Slice into, Batch& batch) override {
    const MessageTerms& terms = tariff_.terms(into.count * element_bytes_);
    const Way& incoming = way(placement_[to_size(from)], host_);
    cpu_time_ += terms.receive_overhead;
    finish_after(batch, terms.is_eager ? 0 : clock_, incoming, terms);
    for (const LinkCost& cost : std::span(link_costs_).subspan(incoming.first_cost, incoming.costs)) {
      Seconds& busy = link_busy_[to_size(cost.link)];
      busy += std::max(0.0, terms.work - platform_.model.precision * incoming.cap) * cost.seconds_per_byte;
      bound.seconds = std::max(bound.seconds, busy);
    }
  }

  bool suspend_for(Batch& batch, std::coroutine_handle<> /*waiter*/) override {
    clock_ = std::max(clock_, std::exchange(batch.cost_of_waiting, 0));
    return false;
  }

  void copy(Slice /*from*/, Slice to) override { spend(platform_.model.copy_seconds_per_byte * bytes_in(to)); }
  void copy_strided(Slice from, Count /*from_stride*/, Slice /*to*/, Count /*to_stride*/, Count runs) override {
    copy(from, from.first(from.count * runs));
  }
  void reduce(Slice /*left*/, Slice /*right*/, Slice into) override {
    spend(platform_.model.reduce_seconds_per_byte * bytes_in(into));
  }
  Buffer allocate(Count /*count*/) override { return Buffer{next_buffer_++}; }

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

  double bytes_in(Slice slice) const { return static_cast<double>(slice.count * element_bytes_); }

  void spend(Seconds time) {
    clock_ += time;
    cpu_time_ += time;
  }

  // Both events of a flow may come early by the model's precision.
  void finish_after(Batch& batch, Seconds start, const Way& way, const MessageTerms& terms) const {
    const double handshakes = terms.completes_at_once ? 0 : platform_.model.handshake_latencies;
    const Seconds flight = (handshakes + terms.latency_factor) * way.latency + terms.work / way.cap;
    batch.cost_of_waiting = std::max(batch.cost_of_waiting, start + flight - 2 * platform_.model.precision);
  }

  void forget_ways() {
    ways_ = {};
    way_of_ = Directory<Way>(ways_);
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
  Tariff tariff_;
  Path path_;
  Pool<Way> ways_;
  Directory<Way> way_of_{ways_};
  std::vector<LinkCost> link_costs_;
  std::vector<Seconds> link_busy_;
  HostId host_ = 0;
  Seconds clock_ = 0;
  Seconds cpu_time_ = 0;
  std::int32_t next_buffer_ = static_cast<std::int32_t>(Buffer::first_scratch);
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

}  // namespace tutti
