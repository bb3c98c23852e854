#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "support/units.hpp"

namespace tutti::inline platform {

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
  static constexpr std::size_t most_steps = 32;

  std::size_t count = 0;
  std::array<Step, most_steps> steps{};  // ascending

  // That of the last step strictly below `bytes`, or else of the first; never negative.
  Seconds at(Bytes bytes) const {
    std::size_t step = 0;
    while (step + 1 < count && steps[step + 1].above < bytes) ++step;
    return std::max(0.0, steps[step].fixed + steps[step].per_byte * static_cast<double>(bytes));
  }
};

enum class SendMode : std::uint8_t { standard, synchronous, buffered };

// How one message is sent, and the CPU time that its two ranks spend on it.
struct SendCost {
  bool completes_at_once = false;    // otherwise the send waits for its receive
  bool is_eager = false;             // the flow starts without waiting for the receive
  Seconds blocking_overhead = 0;     // paid before MPI_Send posts it
  Seconds nonblocking_overhead = 0;  // before MPI_Isend does
  Seconds receive_overhead = 0;      // paid in the call that completes the receive
};

// What MPI calls cost the rank that makes them. It is plain data, so that a rank's process can apply it by itself.
struct CallCosts {
  Bytes eager_below = 0;
  Bytes buffered_below = 0;  // the send completes at once; at least eager_below
  Overhead send_overhead;
  Overhead isend_overhead;
  Overhead receive_overhead;
  bool overheads_on_rendezvous = false;  // whether send_overhead and receive_overhead apply from buffered_below on

  // Packing or unpacking data that is not contiguous
  Seconds pack_seconds_per_run = 0;
  Seconds pack_seconds_per_byte = 0;

  // Calls that move no data
  Seconds init_seconds = 0;
  Seconds wtime_seconds = 1e-8;
  Seconds test_seconds = 1e-7;
  Seconds iprobe_seconds = 1e-7;

  bool completes_at_once(Bytes payload, SendMode mode) const {
    return mode == SendMode::buffered || (mode == SendMode::standard && payload < buffered_below);
  }
  bool is_eager(Bytes payload, SendMode mode) const {
    return payload < eager_below && completes_at_once(payload, mode);
  }

  // Of `bytes` that lie in so many contiguous runs. A single run is sent from where it lies.
  Seconds packing_cost(std::int64_t runs, Bytes bytes) const {
    if (runs <= 1) return 0;
    return pack_seconds_per_run * static_cast<double>(runs) + pack_seconds_per_byte * static_cast<double>(bytes);
  }

  SendCost send_cost(Bytes payload, SendMode mode) const {
    const bool at_once = completes_at_once(payload, mode);
    const bool pays = at_once || overheads_on_rendezvous;
    return {.completes_at_once = at_once,
            .is_eager = is_eager(payload, mode),
            .blocking_overhead = pays || mode == SendMode::synchronous ? send_overhead.at(payload) : 0,
            .nonblocking_overhead = isend_overhead.at(payload),
            .receive_overhead = pays ? receive_overhead.at(payload) : 0};
  }
};

// What it costs a rank to work on data in memory.
struct MemoryCosts {
  Seconds reduce_seconds_per_byte = 0;  // in the cache
  Seconds copy_seconds_per_byte = 0;

  // For each byte that is read or written and misses the cache
  Bytes cache_bytes = 0;              // of a node; 0 if nothing misses
  Seconds miss_seconds_per_byte = 0;  // the core's extra time
  Seconds node_seconds_per_byte = 0;  // the time of the memory that a node's ranks share

  // A scratch buffer of this size or more is mapped anew in each call, so its pages fault.
  Bytes fresh_from = 0;
  Seconds first_touch_seconds_per_byte = 0;

  // Of the accesses to so many bytes of data.
  double missed_share(double footprint) const {
    const auto cache = static_cast<double>(cache_bytes);
    return footprint <= cache || cache_bytes == 0 ? 0 : 1 - cache / footprint;
  }
};

// The file system that MPI-IO uses.
struct StorageCosts {
  BytesPerSecond bandwidth = 1e10;      // which all ranks share
  BytesPerSecond rank_bandwidth = 1e9;  // the top speed of one access
  Seconds latency = 2e-4;               // of each access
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
  double tolerance = 0.01;         // the relative error of the short cuts that large simulations take; 0 for none

  // What one rank can send, and receive, in all: to other hosts, and within its own. 0 for no limit
  BytesPerSecond rank_network_bandwidth = 0;
  BytesPerSecond rank_memory_bandwidth = 0;

  // The token bucket of each direction of an adapter
  double burst_bytes = 0;
  BytesPerSecond burst_refill = 0;

  // Protocols
  CallCosts calls;
  bool eager_in_order = false;          // eager messages from one rank to another drain one after the other
  double handshake_latencies = 0;       // route latencies that any other send spends before its flow starts
  double rendezvous_reverse_load = 0;   // adds to cross_traffic for such a flow between two hosts
  bool rendezvous_half_duplex = false;  // such flows between two ranks drain one after the other, in either direction

  // CPU time in a collective, beside that of its messages
  Seconds collective_overhead = 0;  // once in each call
  MemoryCosts memory;

  StorageCosts storage;

  // Computation
  double flops_per_cpu_second = 0;  // the speed of this machine; 0 counts one CPU second as one simulated second
  Seconds shortest_burst = 0;       // shorter computation is ignored
  double cpu_speed = 1;             // all computation is this many times as fast
};

}  // namespace tutti::inline platform
