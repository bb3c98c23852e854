#pragma once

#include <limits>
#include <vector>

#include "support/units.hpp"

namespace tutti {

// A multiplier that depends on a message's size.
struct SizeFactor {
  struct Step {
    Bytes above;
    double factor;
  };
  std::vector<Step> steps;  // ascending

  // That of the last step strictly below `bytes`, or 1.
  double at(Bytes bytes) const {
    double factor = 1;
    for (auto step = steps.begin(); step != steps.end() && step->above < bytes; ++step) factor = step->factor;
    return factor;
  }
};

// CPU time that a rank spends on a message.
struct Overhead {
  struct Step {
    Bytes above;
    Seconds fixed;
    Seconds per_byte;
  };
  std::vector<Step> steps;  // ascending

  // That of the last step strictly below `bytes`, or else of the first; never negative.
  Seconds at(Bytes bytes) const {
    if (steps.empty()) return 0;
    auto step = steps.begin();
    while (step + 1 != steps.end() && (step + 1)->above < bytes) ++step;
    const Seconds cost = step->fixed + step->per_byte * static_cast<double>(bytes);
    return cost > 0 ? cost : 0;
  }
};

// The parameters of the one timing model. The defaults describe an ideal network; SimGrid XML platforms and Tutti's
// own each fill in their part.
struct CostModel {
  // Flows
  Bytes envelope_bytes = 0;  // added to every message
  SizeFactor latency_factor;
  SizeFactor bandwidth_factor;
  double tcp_window_bytes = 0;     // caps a flow at window / (2 latency); 0 for no cap
  bool weight_by_latency = false;  // otherwise all flows weigh the same
  double weight_bytes = 0;         // SimGrid's weight-S
  double cross_traffic = 0;        // the load that a flow puts on its reverse route
  Seconds precision = 1e-9;        // events closer than this happen together

  // The top speed of one message to another host, and within a host: what one rank alone can move. 0 for no limit
  BytesPerSecond rank_network_bandwidth = 0;
  BytesPerSecond rank_memory_bandwidth = 0;

  // Protocols, by payload
  Bytes eager_below = 0;                // the flow starts without waiting for the receive
  Bytes buffered_below = 0;             // the send completes at once; at least eager_below
  bool eager_in_order = false;          // eager messages from one rank to another drain one after the other
  double handshake_latencies = 0;       // route latencies that any other send spends before its flow starts
  double rendezvous_reverse_load = 0;   // adds to cross_traffic for such a flow between two hosts
  bool rendezvous_half_duplex = false;  // such flows between two ranks drain one after the other, in either direction

  // CPU time
  Overhead send_overhead;                // a blocking send
  Overhead isend_overhead;               // a non-blocking send
  Overhead receive_overhead;             // paid in the call that completes the receive
  bool overheads_on_rendezvous = false;  // whether send_overhead and receive_overhead apply from buffered_below on
  Seconds reduce_seconds_per_byte = 0;
  Seconds copy_seconds_per_byte = 0;

  // Calls that move no data
  Seconds init_seconds = 0;
  Seconds wtime_seconds = 1e-8;
  Seconds test_seconds = 1e-7;
  Seconds iprobe_seconds = 1e-7;
  bool polls_grow = true;  // the k-th failed poll in a row costs k times as much

  // Computation
  double flops_per_cpu_second = 0;  // the speed of this machine; 0 counts one CPU second as one simulated second
  Seconds shortest_burst = 0;       // shorter computation is ignored
};

}  // namespace tutti
