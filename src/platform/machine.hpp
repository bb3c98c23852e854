#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "platform/platform.hpp"
#include "support/embedded.hpp"

namespace tutti::inline platform {

enum class TopologyKind : std::uint8_t { flat, fat_tree, torus, dragonfly, hierarchy, file };

class Fabric;

// Tutti's own description of a cluster: the contents of a TOML platform file. A bandwidth of 0 sets no limit, or makes
// the work free; those of the adapter, the memory and the network's cables must be above 0.
struct Machine {
  std::string description;

  struct Node {
    std::int64_t count = 0;  // 0 for as many as a job needs
    std::int64_t cores = 1;
    std::string prefix = "node";               // of the names node0, node1 ...
    double flops_per_second = 1e9;             // of a core; matters only where work is given in flops
    BytesPerSecond reduce_bandwidth = 0;       // of one rank, in bytes of the result
    BytesPerSecond copy_bandwidth = 0;         // of one rank
    Seconds pack_overhead = 4e-9;              // for each contiguous run of a datatype, beside copying it
    Bytes cache = 0;                           // that its cores share; 0 if all data count as cached
    BytesPerSecond miss_bandwidth = 0;         // at which one rank gets what misses the cache
    Bytes fresh_scratch = 32 * MiB;            // scratch buffers from this size are mapped anew in each call
    BytesPerSecond first_touch_bandwidth = 0;  // at which one rank takes their page faults
  } node;

  // What the ranks of a node share: its memory for messages that stay inside it, and its adapter for the others.
  struct LinkSpec {
    BytesPerSecond bandwidth = 1e10;    // for an adapter, in each direction
    BytesPerSecond rank_bandwidth = 0;  // what one rank can send in all, and what it can receive
    Seconds latency = 0;                // a message between nodes pays that of two adapters
    Bytes burst = 0;                    // that an adapter lets through at once after a pause
  } memory, adapter;

  struct Network {
    TopologyKind topology = TopologyKind::flat;
    BytesPerSecond bandwidth = 0;  // of a cable between switches; if flat, that of the whole switch, or 0
    Seconds latency = 0;           // likewise
    // Fat tree, for each level of switches from the leaves up. One more level joins all that are listed.
    std::vector<std::int64_t> down;    // children of a switch
    std::vector<std::int64_t> up;      // parents of a switch
    std::vector<std::int64_t> cables;  // to each parent; empty for one
    // Torus
    std::vector<std::int64_t> dimensions;
    // Dragonfly
    std::int64_t nodes_per_router = 1;
    std::int64_t routers_per_chassis = 1;
    std::int64_t chassis_per_group = 1;
    std::int64_t router_cables = 1;   // between two routers of a chassis
    std::int64_t chassis_cables = 1;  // between like routers of two chassis
    std::int64_t group_cables = 1;    // between two groups
    // Hierarchy
    double growth = 4;  // of the bandwidth from one level to the next
    // A site's own file
    std::string file;
    std::string name;                      // of one of several topologies in it; empty for the default
    std::shared_ptr<const Fabric> fabric;  // what load_machine() found there
  } network;

  struct Messages {
    Bytes eager_limit = 0;  // the largest payload that is sent without a rendezvous
    Bytes header_bytes = 0;
    Bytes inline_limit = 0;          // the largest payload that travels with its header
    double fetch_latencies = 0;      // that a longer eager message costs
    bool in_order = false;           // eager messages from one rank to another queue up, and do not share
    double handshake_latencies = 2;  // that a rendezvous costs
    double reverse_load = 0;         // the share of its rate that it takes from the opposite direction
    bool half_duplex = false;        // two ranks on different nodes take turns with such messages
    Seconds send_overhead = 0;       // CPU time for each message
    Seconds receive_overhead = 0;
    BytesPerSecond eager_copy_bandwidth = 0;  // at which each side copies an eager message
    Seconds rendezvous_overhead = 0;  // more CPU time on each side of any other, for registering or mapping memory
    Seconds collective_overhead = 0;  // CPU time for entering a collective
  } messages;

  Calibration calibration;
  StorageCosts storage;
};

// `file` names the text in errors, and a relative network.file starts at its folder. Throws InputError.
Machine read_machine(std::string_view toml, const std::string& file);
// Figures are rounded to six digits.
std::string machine_toml(const Machine& machine);

// Its node count, or that of its fabric; 0 if it grows with the job.
std::int64_t fixed_nodes(const Machine& machine);

// Cheap at any size. A machine that grows gets `nodes`. Throws InputError.
std::unique_ptr<Platform> make_platform(const Machine& machine, std::int64_t nodes);

// The files of platforms/*.toml.
std::span<const EmbeddedFile> built_in_machines();
inline constexpr std::string_view default_machine = "infiniband";

}  // namespace tutti::inline platform
