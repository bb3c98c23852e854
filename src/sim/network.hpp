#pragma once

#include "sim/event_queue.hpp"
#include "sim/share_solver.hpp"
#include "sim/tariff.hpp"

namespace tutti {

// The flows on a platform. Those between one pair of hosts move at one rate, so they share a counter of progress and
// differ only in the reading at which they end.
class Network {
 public:
  Network(const Platform& platform, EventQueue& events);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  // A flow that starts `handshakes` route latencies after `ready`, which is now or later.
  void start(HostId from, HostId to, Bytes payload, Seconds ready, double handshakes, const Callback& on_arrival);

  // Brings the shares up to date. Call it only when nothing else is left to happen now.
  Seconds next_arrival();
  // Ends the flows that would end by `horizon`, and appends their callbacks.
  void take_arrivals(Seconds horizon, CallbackList& arrivals);
  bool idle() const { return cohorts_.in_use() == 0; }

 private:
  struct Route {
    Ends key;
    Index next_in_slot = no_index;
    Index cohorts = 0;  // waiting or active
    Seconds latency = 0;
    BytesPerSecond rate = 0;
    bool is_contended = false;  // otherwise its rate is constant, and the solver does not know it
    Index position = no_index;  // in `ends_`
    double progress = 0;        // bytes of each flow's share, up to `progress_at`
    Seconds progress_at = 0;
    MinHeap<> active;  // cohorts, by the progress at which they end

    void catch_up(Seconds now) { progress += rate * (now - std::exchange(progress_at, now)); }
    Seconds next_end() const { return progress_at + (active.top().key - progress) / rate; }
  };
  // Flows of one route and size that start together.
  struct Cohort {
    Seconds active_from;  // -1 once it is
    double work;          // bytes of its share that each flow needs
    Index route;
    std::int32_t flows;
    CallbackList arrivals;
  };
  struct NotePosition {
    Pool<Route>* routes;
    void operator()(Index route, std::size_t position) const {
      (*routes)[route].position = static_cast<Index>(position);
    }
  };

  Index add_route(Ends hosts);
  void forget_idle_routes();
  void activate(std::uint64_t cohort);

  const Platform& platform_;
  EventQueue& events_;
  Tariff tariff_;
  ShareSolver solver_;
  Pool<Route> routes_;
  Directory<Route> route_of_{routes_};
  Index most_routes_;
  Pool<Cohort> cohorts_;
  std::array<Index, 2048> recent_cohorts_{};
  MinHeap<Seconds, NotePosition> ends_{{&routes_}};  // a key may be too early, never too late
  Path path_;
};

}  // namespace tutti
