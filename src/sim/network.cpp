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
      timetable_(events.now()),
      herder_(platform.link_count(), timetable_),
      most_routes_(remembered_routes) {}

void Network::start(HostId from, HostId to, Bytes payload, Seconds ready, double handshakes,
                    const Callback& on_arrival) {
  const MessageTerms& terms = tariff_.terms(payload);
  Index index = route_of_.find({from, to});
  if (index == no_index) index = add_route({from, to});
  Route& route = routes_[index];
  const Seconds active_from = ready + (handshakes + terms.latency_factor) * route.latency;
  const double work = terms.work;
  if (work == 0 || route.bundle == no_index) {
    events_.push(work == 0 ? active_from : active_from + work / route.cap, on_arrival);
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
  const Index bundle = path_.crossings.empty() ? no_index : herder_.add_bundle(path_);
  const Index index = routes_.add({.key = hosts, .latency = path_.latency, .cap = path_.cap, .bundle = bundle});
  route_of_.insert(index);
  return index;
}

void Network::forget_idle_routes() {
  for (Index index = routes_.extent(); index-- > 0;) {
    Route& route = routes_[index];
    if (route.key == Ends{} || route.cohorts > 0) continue;
    if (route.bundle != no_index) herder_.remove_bundle(route.bundle);
    route_of_.erase(route_of_.find(route.key));
    route.key = {};
    routes_.release(index);
  }
  most_routes_ = std::max(routes_.extent(), 2 * routes_.in_use());
}

void Network::activate(std::uint64_t index) {
  Cohort& cohort = cohorts_[static_cast<Index>(index)];
  const Index bundle = routes_[cohort.route].bundle;
  cohort.active_from = -1;
  herder_.add_flows(bundle, cohort.flows);
  timetable_.add(bundle, cohort.work, static_cast<Index>(index));
}

Seconds Network::next_arrival() {
  herder_.update_speeds();
  return timetable_.next_end();
}

void Network::take_arrivals(Seconds horizon, CallbackList& arrivals) {
  for (Index index = timetable_.take(horizon); index != no_index; index = timetable_.take(horizon)) {
    const Cohort& cohort = cohorts_[index];
    Route& route = routes_[cohort.route];
    --route.cohorts;
    herder_.add_flows(route.bundle, -cohort.flows);
    events_.splice(arrivals, cohort.arrivals);
    cohorts_.release(index);
  }
}

}  // namespace tutti
