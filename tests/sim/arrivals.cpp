#include "sim/arrivals.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace tutti::testing {
namespace {

struct Poster {
  void send(std::uint64_t i) {
    const Posting& posting = traffic[i];
    ids[i] = simulation.send(posting.from, posting.to, posting.payload, posting.mode, {});
    simulation.at(posting.received, Callback::to<&Poster::receive>(this, i));
  }
  void receive(std::uint64_t i) { simulation.receive(ids[i], Callback::to<&Poster::arrive>(this, i)); }
  void arrive(std::uint64_t i) { arrivals[i] = simulation.now(); }

  Simulation& simulation;
  const std::vector<Posting>& traffic;
  std::vector<MessageId> ids = std::vector<MessageId>(traffic.size());
  std::vector<Seconds> arrivals = std::vector<Seconds>(traffic.size(), never);
};

struct PlainFlow {
  std::vector<std::pair<LinkId, double>> loads;
  double cap = never;
  double penalty = 1;
  Seconds active_from = 0;
  double bytes_left = 0;
  double efficiency = 1;
  double share = 0;
  Seconds end = never;
};

PlainFlow plain_flow(const Platform& platform, const Posting& posting) {
  const CostModel& model = platform.model;
  std::vector<LinkId> forth;
  std::vector<LinkId> back;
  platform.append_route(posting.from, posting.to, forth);
  platform.append_route(posting.to, posting.from, back);

  PlainFlow flow;
  std::map<LinkId, double> loads;
  const auto load = [&](LinkId id, double amount) {
    loads[id] = platform.link(id).sharing == Sharing::shared ? loads[id] + amount : std::max(loads[id], amount);
  };
  Seconds latency = 0;
  for (const LinkId id : forth) {
    latency += platform.link(id).latency;
    flow.cap = std::min(flow.cap, platform.link(id).bandwidth);
    load(id, 1);
  }
  const bool detached = posting.mode == SendMode::buffered ||
                        (posting.mode == SendMode::standard && posting.payload < model.calls.buffered_below);
  const double reverse_load =
      model.cross_traffic + (detached || posting.from == posting.to ? 0 : model.rendezvous_reverse_load);
  for (const LinkId id : back) {
    if (reverse_load > 0) load(id, reverse_load);
  }
  flow.loads.assign(loads.begin(), loads.end());
  if (latency > 0 && model.tcp_window_bytes > 0) flow.cap = std::min(flow.cap, model.tcp_window_bytes / (2 * latency));
  if (latency > 0 && model.weight_by_latency) {
    flow.penalty = latency;
    for (const LinkId id : forth) flow.penalty += model.weight_bytes / platform.link(id).bandwidth;
  }

  const Bytes size = posting.payload + model.envelope_bytes;
  const bool eager = detached && posting.payload < model.calls.eager_below;
  flow.active_from = (eager ? posting.sent : std::max(posting.sent, posting.received)) +
                     (detached ? 0 : model.handshake_latencies * latency) + model.latency_factor.at(size) * latency;
  flow.bytes_left = static_cast<double>(size);
  flow.efficiency = model.bandwidth_factor.at(size);
  return flow;
}

void share_plainly(const Platform& platform, std::vector<PlainFlow*> unfixed) {
  std::vector<double> spare;
  spare.reserve(to_size(platform.link_count()));
  for (LinkId id = 0; id < platform.link_count(); ++id) spare.push_back(platform.link(id).bandwidth);
  const auto is_shared = [&](LinkId id) { return platform.link(id).sharing == Sharing::shared; };
  while (!unfixed.empty()) {
    std::vector<double> demand(spare.size());
    for (const PlainFlow* flow : unfixed) {
      for (const auto& [id, load] : flow->loads) {
        double& total = demand[to_size(id)];
        total = is_shared(id) ? total + load / flow->penalty : std::max(total, load / flow->penalty);
      }
    }
    const auto level_of = [&](const PlainFlow* flow) {
      double level = never;
      for (const auto& [id, load] : flow->loads) level = std::min(level, spare[to_size(id)] / demand[to_size(id)]);
      return level;
    };
    double lowest = never;
    for (const PlainFlow* flow : unfixed) lowest = std::min(lowest, level_of(flow));
    double lowest_cap = never;
    for (const PlainFlow* flow : unfixed) {
      if (level_of(flow) == lowest) lowest_cap = std::min(lowest_cap, flow->cap * flow->penalty);
    }
    const auto fixed = std::ranges::partition(unfixed, [&](const PlainFlow* flow) {
      return level_of(flow) != lowest || (lowest_cap < lowest && flow->cap * flow->penalty != lowest_cap);
    });
    for (PlainFlow* flow : fixed) {
      flow->share = lowest_cap < lowest ? flow->cap : lowest / flow->penalty;
      for (const auto& [id, load] : flow->loads) spare[to_size(id)] -= is_shared(id) ? load * flow->share : 0;
    }
    unfixed.erase(fixed.begin(), fixed.end());
  }
}

}  // namespace

std::vector<Seconds> simulated_arrivals(const Platform& platform, const std::vector<Posting>& traffic) {
  Placement placement(to_size(platform.host_count()));
  std::iota(placement.begin(), placement.end(), 0);
  Simulation simulation(platform, placement);
  Poster poster{simulation, traffic};
  for (std::size_t i = 0; i < traffic.size(); ++i) {
    simulation.at(traffic[i].sent, Callback::to<&Poster::send>(&poster, i));
  }
  while (simulation.advance()) {
  }
  return poster.arrivals;
}

std::vector<Seconds> reference_arrivals(const Platform& platform, const std::vector<Posting>& traffic) {
  std::vector<PlainFlow> flows;
  flows.reserve(traffic.size());
  for (const Posting& posting : traffic) flows.push_back(plain_flow(platform, posting));
  for (Seconds now = 0; now < never;) {
    std::vector<PlainFlow*> active;
    Seconds next = never;
    for (PlainFlow& flow : flows) {
      if (flow.active_from > now) next = std::min(next, flow.active_from);
      if (flow.active_from <= now && flow.end == never) active.push_back(&flow);
    }
    share_plainly(platform, active);
    const auto end_of = [&](const PlainFlow* flow) {
      return now + flow->bytes_left / (flow->share * flow->efficiency);
    };
    for (const PlainFlow* flow : active) next = std::min(next, end_of(flow));
    for (PlainFlow* flow : active) {
      if (end_of(flow) <= next) flow->end = next;
      flow->bytes_left -= (next - now) * flow->share * flow->efficiency;
    }
    now = next;
  }
  std::vector<Seconds> arrivals;
  for (std::size_t i = 0; i < flows.size(); ++i) arrivals.push_back(std::max(flows[i].end, traffic[i].received));
  return arrivals;
}

}  // namespace tutti::testing
