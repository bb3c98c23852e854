#include "sim/network.hpp"

namespace tutti {
namespace {

// Idle routes are remembered up to this number, or up to as many as are busy.
constexpr Index remembered_routes = 8192;

}  // namespace

Network::Network(const Platform& platform, EventQueue& events)
    : platform_(platform),
      events_(events),
      tariff_(platform.model),
      solver_(platform.link_count()),
      most_routes_(remembered_routes) {}

void Network::start(HostId from, HostId to, Bytes payload, Seconds ready, double handshakes, const Callback& on_arrival) {
  const MessageTerms& terms = tariff_.terms(payload);
  Index index = route_of_.find({from, to});
  if (index == no_index) index = add_route({from, to});
  Route& route = routes_[index];
  const Seconds active_from = ready + (handshakes + terms.latency_factor) * route.latency;
  const double work = terms.work;
  if (work == 0 || !route.is_contended) {
    events_.push(work == 0 ? active_from : active_from + work / route.rate, on_arrival);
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

Index Network::add_route(Ends hosts) {
  if (routes_.in_use() >= most_routes_) forget_idle_routes();
  path_.trace(platform_, hosts.from, hosts.to);
  const Index index = routes_.take();
  Route& route = routes_[index];
  route.key = hosts;
  route.latency = path_.latency;
  route.is_contended = !path_.crossings.empty();
  route.rate = route.is_contended ? 0 : path_.cap;
  solver_.define(index, path_);
  route_of_.insert(index);
  return index;
}

void Network::forget_idle_routes() {
  for (Index index = routes_.extent(); index-- > 0;) {
    Route& route = routes_[index];
    if (route.key == Ends{} || route.cohorts > 0 || !solver_.is_idle(index)) continue;
    route_of_.erase(route_of_.find(route.key));
    route.key = {};
    routes_.release(index);
  }
  most_routes_ = std::max(routes_.extent(), 2 * routes_.in_use());
}

void Network::activate(std::uint64_t cohort_index) {
  Cohort& cohort = cohorts_[static_cast<Index>(cohort_index)];
  Route& route = routes_[cohort.route];
  cohort.active_from = -1;
  route.catch_up(events_.now());
  if (route.active.empty()) route.progress = 0;
  route.active.push(route.progress + cohort.work, static_cast<Index>(cohort_index));
  solver_.add_flows(cohort.route, cohort.flows);
}

Seconds Network::next_arrival() {
  if (!solver_.solved()) {
    for (const Index index : solver_.solve()) {
      Route& route = routes_[index];
      route.catch_up(events_.now());
      route.rate = solver_.rate(index);
      if (route.active.empty()) continue;
      if (route.position == no_index) {
        ends_.push(route.next_end(), index);
      } else {
        ends_.lower(route.position, route.next_end());
      }
    }
  }
  while (!ends_.empty()) {
    const Seconds end = routes_[ends_.top().item].next_end();
    if (end <= ends_.top().key) return ends_.top().key;
    ends_.raise_top(end);
  }
  return std::numeric_limits<Seconds>::infinity();
}

void Network::take_arrivals(Seconds horizon, CallbackList& arrivals) {
  while (!ends_.empty() && ends_.top().key <= horizon) {
    const Index index = ends_.top().item;
    Route& route = routes_[index];
    while (!route.active.empty() && route.next_end() <= horizon) {
      const Index cohort = route.active.top().item;
      route.active.pop();
      --route.cohorts;
      events_.splice(arrivals, cohorts_[cohort].arrivals);
      solver_.add_flows(index, -cohorts_[cohort].flows);
      cohorts_.release(cohort);
    }
    if (route.active.empty()) {
      ends_.pop();
      route.position = no_index;
    } else {
      ends_.raise_top(route.next_end());
    }
  }
}

}  // namespace tutti
