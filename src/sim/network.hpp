#pragma once

#include "sim/event_queue.hpp"
#include "sim/message_cost.hpp"
#include "sim/rate_limits.hpp"
#include "sim/share_solver.hpp"

namespace tutti::inline sim {

// The flows on a platform. Those between one pair of hosts move at one rate, and make one bundle.
class Network {
 public:
  Network(const Platform& platform, EventQueue& events);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  // A flow that starts, or begins its handshake, at `ready`, which is now or later.
  void start(Ends ranks, Ends hosts, Bytes payload, SendMode mode, Seconds ready, Callback on_arrival);

  // Brings the shares up to date. Call it only when nothing else is left to happen now.
  Seconds next_arrival();
  // Ends the flows that would end by `horizon`, and appends their callbacks.
  void take_arrivals(Seconds horizon, CallbackList& arrivals);
  bool idle() const { return cohorts_.in_use() == 0; }

 private:
  struct Route {
    Ends key;  // the hosts; `to` has the bit `loads_reverse` if the flows have a rendezvous's reverse load
    Index next_in_slot = no_index;
    Index cohorts = 0;  // waiting or active
    Seconds latency = 0;
    BytesPerSecond top_speed = 0;  // of a flow that meets no other
    Index bundle = no_index;       // none if its flows can meet no others, and so keep their top speed
  };
  // Flows of one route and size that start together.
  struct Cohort {
    Seconds active_from;  // -1 once it is
    double work;          // bytes of its share that each flow needs
    Index route;
    std::int32_t flows;
    CallbackList arrivals;
    Ends stream;
    Index next_in_stream = no_index;
  };

  // Flows that drain one at a time. It exists while one of them does.
  struct Stream {
    Ends key;
    Index next_in_slot;
    Index last_cohort;
  };

  // A message that its ranks may not be through with when its flow ends.
  struct Held {
    Seconds until;
    Callback on_arrival;
  };

  Ends stream_for(Ends ranks, Ends hosts, Bytes payload, SendMode mode) const;
  void release(Callback::Numbers held);
  Index add_route(Ends key);
  void forget_idle_routes();
  void join_stream(std::uint64_t cohort);
  void activate(std::uint64_t cohort);
  void share(Index cohort);
  void end(Index cohort, CallbackList& arrivals);

  const Platform& platform_;
  EventQueue& events_;
  MessageCostCache costs_;
  CompletionQueue completions_;
  ShareSolver solver_;
  Pool<Route> routes_;
  HashIndex<Route> route_of_{routes_};
  Index most_routes_;
  Pool<Cohort> cohorts_;
  std::array<Index, 2048> recent_cohorts_{};
  Pool<Stream> streams_;
  HashIndex<Stream> stream_of_{streams_};
  RankQueues rank_queues_;
  Pool<Held> held_;
  BurstAllowances bursts_;
  Path path_;
  // The only flow on the move needs no solver. Chains of messages, as in a ping-pong, are mostly such flows.
  Index lone_cohort_ = no_index;
  Seconds lone_start_ = 0;
  Index sharing_cohorts_ = 0;
};

}  // namespace tutti::inline sim
