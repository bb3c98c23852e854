#pragma once

#include <algorithm>
#include <array>

#include "search/route_table.hpp"

namespace tutti::search {

// A rough model of contention, at a fixed cost for each flow: every link is divided equally among its flows, whatever
// holds them back elsewhere, and no flow outlasts the backlog of a link. Times must not go backwards.
class SharedLinks {
 public:
  // For each link of a flow's route, the service at which the flow is through.
  using Marks = std::array<double, RouteTable::most_crossings>;

  explicit SharedLinks(const RouteTable& routes) : routes_(routes) {}

  // When a message that is too short to share anything has passed. Such messages queue behind each other.
  Seconds pass(const RouteTable::Route& route, double work, Seconds now) {
    Seconds end = now + work / route.top_speed;
    for (const RouteTable::Crossing& crossing : routes_.crossings(route)) {
      State& link = load(crossing, work, now);
      const Seconds length = work * crossing.weight * crossing.seconds_per_byte;
      link.short_ones_until = std::max(link.short_ones_until, now) + length;
      end = std::max(end, link.short_ones_until);
    }
    return end;
  }

  void begin(const RouteTable::Route& route, double work, Seconds now, Marks& marks) {
    std::size_t index = 0;
    for (const RouteTable::Crossing& crossing : routes_.crossings(route)) {
      State& link = load(crossing, work, now);
      marks[index++] = link.serve_until(now, crossing) + work;
      link.flows += crossing.weight;
    }
  }

  // If no other flow begins.
  Seconds expected_end(const RouteTable::Route& route, const Marks& marks, Seconds now) {
    Seconds end = now;
    std::size_t index = 0;
    for (const RouteTable::Crossing& crossing : routes_.crossings(route)) {
      State& link = states_[crossing.link];
      const double left = marks[index++] - link.serve_until(now, crossing);
      end = std::max(end, std::min(link.busy_until, now + left * link.flows * crossing.seconds_per_byte));
    }
    return end;
  }

  // expected_end() must just have been asked.
  void end(const RouteTable::Route& route) {
    for (const RouteTable::Crossing& crossing : routes_.crossings(route))
      states_[crossing.link].flows -= crossing.weight;
  }

  // The longest that any link has had work.
  Seconds busiest() const { return busiest_; }

  void clear() {
    for (const std::uint32_t link : used_) states_[link] = {};
    used_.clear();
    busiest_ = 0;
  }

 private:
  struct State {
    double flows = 0;
    double service = 0;  // the bytes that a flow would have moved, had it been there from the start
    Seconds served_until = 0;
    Seconds busy_until = 0;
    Seconds short_ones_until = 0;
    Seconds busy = 0;

    double serve_until(Seconds now, const RouteTable::Crossing& crossing) {
      constexpr double rounding = 1e-6;
      if (flows > rounding) service += (now - served_until) / (flows * crossing.seconds_per_byte);
      served_until = now;
      return service;
    }
  };

  State& load(const RouteTable::Crossing& crossing, double work, Seconds now) {
    if (crossing.link >= states_.size()) states_.resize(routes_.links());
    State& link = states_[crossing.link];
    if (link.busy == 0) used_.push_back(crossing.link);
    const Seconds length = work * crossing.weight * crossing.seconds_per_byte;
    link.busy_until = std::max(link.busy_until, now) + length;
    busiest_ = std::max(busiest_, link.busy += length);
    return link;
  }

  const RouteTable& routes_;
  std::vector<State> states_;
  std::vector<std::uint32_t> used_;
  Seconds busiest_ = 0;
};

}  // namespace tutti::search
