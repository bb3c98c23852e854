#include "sim/network.hpp"

namespace tutti::inline sim {
namespace {

// Idle routes are remembered up to this number, or up to as many as are busy.
constexpr Index remembered_routes = 8192;
constexpr HostId loads_reverse = 1 << 30;

}  // namespace

Network::Network(const Platform& platform, EventQueue& events)
    : platform_(platform),
      events_(events),
      costs_(platform.model),
      completions_(events.now()),
      solver_(platform, completions_),
      most_routes_(remembered_routes),
      rank_queues_(platform.model),
      bursts_(platform.model) {}

// Ends{} for a flow that drains beside any other.
Ends Network::stream_for(Ends ranks, Ends hosts, Bytes payload, SendMode mode) const {
  const CostModel& model = platform_.model;
  if (model.eager_in_order && model.calls.is_eager(payload, mode)) return ranks;
  if (model.rendezvous_half_duplex && !model.calls.completes_at_once(payload, mode) && hosts.from != hosts.to) {
    // Negative, to tell it from the eager messages of the pair.
    return {std::min(ranks.from, ranks.to), ~std::max(ranks.from, ranks.to)};
  }
  return {};
}

void Network::start(Ends ranks, Ends hosts, Bytes payload, SendMode mode, Seconds ready, Callback on_arrival) {
  const auto [from, to] = hosts;
  const MessageCost& cost = costs_.of(payload);
  const CostModel& model = platform_.model;
  const bool is_rendezvous = !model.calls.completes_at_once(payload, mode);
  const double handshakes = is_rendezvous ? model.handshake_latencies : 0;
  const Ends key{from, is_rendezvous && model.rendezvous_reverse_load > 0 && from != to ? to | loads_reverse : to};
  Index index = route_of_.find(key);
  if (index == no_index) index = add_route(key);
  Route& route = routes_[index];
  const Seconds active_from = ready + (handshakes + cost.latency_factor) * route.latency;
  double work = cost.work;
  if (model.burst_bytes > 0 && from != to) work -= bursts_.take(hosts, work, active_from);
  // A message that drains within its ranks' overheads is gone before the next, and so needs no place in a queue.
  const bool may_queue = cost.work > route.top_speed * std::min(cost.nonblocking_overhead, cost.receive_overhead);
  if (may_queue) {
    const Seconds until = rank_queues_.enqueue(ranks, from == to, work, active_from);
    if ((until - active_from - model.precision) * route.top_speed > work) {
      on_arrival = Callback::to<&Network::release>(this, held_.add({until, on_arrival}));
    }
  }
  if (work == 0 || route.bundle == no_index) {
    events_.push(work == 0 ? active_from : active_from + work / route.top_speed, on_arrival);
    return;
  }

  if (const Ends stream = may_queue ? stream_for(ranks, hosts, payload, mode) : Ends{}; stream != Ends{}) {
    const Index alone = cohorts_.add({-1, work, index, 1, {}, stream});
    ++route.cohorts;
    events_.append(cohorts_[alone].arrivals, on_arrival);
    events_.push(active_from, Callback::to<&Network::join_stream>(this, alone));
    return;
  }

  Index& recent =
      recent_cohorts_[(scramble(std::bit_cast<std::uint64_t>(active_from)) + index) % recent_cohorts_.size()];
  if (recent >= cohorts_.extent() || cohorts_[recent].active_from != active_from || cohorts_[recent].route != index ||
      cohorts_[recent].work != work) {
    recent = cohorts_.add({active_from, work, index, 0, {}});
    ++route.cohorts;
    events_.push(active_from, Callback::to<&Network::activate>(this, recent));
  }
  ++cohorts_[recent].flows;
  events_.append(cohorts_[recent].arrivals, on_arrival);
}

void Network::release(Callback::Numbers held) {
  CallbackList due;
  for (const std::uint64_t number : held) {
    const Held& message = held_[static_cast<Index>(number)];
    if (message.until <= events_.now() + platform_.model.precision) {
      events_.append(due, message.on_arrival);
    } else {
      events_.push(message.until, message.on_arrival);
    }
    held_.release(static_cast<Index>(number));
  }
  events_.run(due);
}

Index Network::add_route(Ends key) {
  if (routes_.in_use() >= most_routes_) forget_idle_routes();
  path_.trace(platform_, key.from, key.to & ~loads_reverse,
              (key.to & loads_reverse) != 0 ? platform_.model.rendezvous_reverse_load : 0);
  const Index bundle = path_.crossings.empty() ? no_index : solver_.add_bundle(path_);
  const Index index =
      routes_.add({.key = key, .latency = path_.latency, .top_speed = path_.top_speed(), .bundle = bundle});
  route_of_.insert(index);
  return index;
}

void Network::forget_idle_routes() {
  for (Index index = routes_.extent(); index-- > 0;) {
    Route& route = routes_[index];
    if (route.key == Ends{} || route.cohorts > 0) continue;
    if (route.bundle != no_index) solver_.remove_bundle(route.bundle);
    route_of_.erase(route_of_.find(route.key));
    route.key = {};
    routes_.release(index);
  }
  most_routes_ = std::max(routes_.extent(), 2 * routes_.in_use());
}

void Network::join_stream(std::uint64_t index) {
  const auto cohort = static_cast<Index>(index);
  Index& place = stream_of_.find(cohorts_[cohort].stream);
  if (place != no_index) {
    cohorts_[std::exchange(streams_[place].last_cohort, cohort)].next_in_stream = cohort;
    return;
  }
  stream_of_.insert(streams_.add({cohorts_[cohort].stream, no_index, cohort}), place);
  activate(index);
}

void Network::activate(std::uint64_t number) {
  const auto index = static_cast<Index>(number);
  Cohort& cohort = cohorts_[index];
  cohort.active_from = -1;
  if (lone_cohort_ != no_index) {
    Cohort& lone = cohorts_[lone_cohort_];
    lone.work = std::max(0.0, lone.work - (events_.now() - lone_start_) * routes_[lone.route].top_speed);
    share(std::exchange(lone_cohort_, no_index));
  }
  if (sharing_cohorts_ > 0 || cohort.flows > 1) return share(index);
  lone_cohort_ = index;
  lone_start_ = events_.now();
}

void Network::share(Index index) {
  const Cohort& cohort = cohorts_[index];
  const Index bundle = routes_[cohort.route].bundle;
  ++sharing_cohorts_;
  solver_.add_flows(bundle, cohort.flows);
  completions_.add(bundle, cohort.work, index);
}

Seconds Network::next_arrival() {
  solver_.update_speeds();
  if (lone_cohort_ == no_index) return completions_.next_end();
  const Cohort& lone = cohorts_[lone_cohort_];
  return lone_start_ + lone.work / routes_[lone.route].top_speed;
}

void Network::take_arrivals(Seconds horizon, CallbackList& arrivals) {
  if (lone_cohort_ != no_index && next_arrival() <= horizon) end(std::exchange(lone_cohort_, no_index), arrivals);
  for (Index index = completions_.take(horizon); index != no_index; index = completions_.take(horizon)) {
    --sharing_cohorts_;
    solver_.add_flows(routes_[cohorts_[index].route].bundle, -cohorts_[index].flows);
    end(index, arrivals);
  }
}

void Network::end(Index index, CallbackList& arrivals) {
  const Cohort& cohort = cohorts_[index];
  --routes_[cohort.route].cohorts;
  events_.splice(arrivals, cohort.arrivals);
  if (cohort.next_in_stream != no_index) {
    events_.push(events_.now(), Callback::to<&Network::activate>(this, cohort.next_in_stream));
  } else if (cohort.stream != Ends{}) {
    Index& place = stream_of_.find(cohort.stream);
    streams_.release(place);
    stream_of_.erase(place);
  }
  cohorts_.release(index);
}

}  // namespace tutti::inline sim
