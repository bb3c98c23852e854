#include "platform/machine.hpp"

#include <fmt/core.h>

#include "platform/fabric/fabric.hpp"
#include "platform/limits.hpp"
#include "platform/zoned_platform.hpp"
#include "support/error.hpp"

namespace tutti::inline platform {
namespace {

std::int64_t groups_of(std::int64_t size, std::int64_t count) { return (count + size - 1) / size; }

std::vector<TreeLevel> tree_levels(const Machine::Network& network, std::int64_t nodes) {
  std::vector<TreeLevel> levels;
  TreeLevel next{.parents = 1};
  for (std::size_t level = 0; level < network.down.size() && nodes > network.down[level]; ++level) {
    next.children = network.down[level];
    levels.push_back(next);
    nodes = groups_of(next.children, nodes);
    next = {.parents = network.up.at(level), .cables = network.cables.empty() ? 1 : network.cables.at(level)};
  }
  next.children = nodes;
  levels.push_back(next);
  return levels;
}

DragonflyShape dragonfly_shape(const Machine::Network& network, std::int64_t nodes) {
  const std::int64_t chassis = groups_of(network.routers_per_chassis, groups_of(network.nodes_per_router, nodes));
  return {.groups = groups_of(network.chassis_per_group, chassis),
          .chassis_per_group = network.chassis_per_group,
          .routers_per_chassis = network.routers_per_chassis,
          .hosts_per_router = network.nodes_per_router,
          .group_cables = network.group_cables,
          .chassis_cables = network.chassis_cables,
          .router_cables = network.router_cables};
}

std::unique_ptr<Topology> machine_topology(const Machine::Network& network, std::int64_t nodes) {
  switch (network.topology) {
    case TopologyKind::fat_tree:
      return make_fat_tree(tree_levels(network, nodes));
    case TopologyKind::torus:
      return make_torus(network.dimensions, true);
    case TopologyKind::dragonfly:
      return make_dragonfly(dragonfly_shape(network, nodes));
    case TopologyKind::hierarchy:
      return make_hierarchy(nodes, network.growth);
    case TopologyKind::file:
      return make_fabric_topology(network.fabric);
    default:
      return make_flat(nodes);
  }
}

std::vector<NameRange> host_names_of(const Machine& machine, HostId hosts) {
  if (machine.network.topology != TopologyKind::file) return {{.prefix = machine.node.prefix, .count = hosts}};
  std::vector<NameRange> names;
  for (const std::string& name : machine.network.fabric->cabling().hosts) names.push_back({.prefix = name});
  return names;
}

Seconds per_byte(BytesPerSecond bandwidth) { return bandwidth > 0 ? 1 / bandwidth : 0; }

CostModel physical_model(const Machine& machine) {
  const Machine::Messages& messages = machine.messages;
  const auto overhead = [&](Seconds fixed) {
    return Overhead{2,
                    {{{-1, fixed, per_byte(messages.eager_copy_bandwidth)},
                      {messages.eager_limit, fixed + messages.rendezvous_overhead, 0}}}};
  };
  CostModel model;
  model.storage = machine.storage;
  model.envelope_bytes = messages.header_bytes;
  model.rank_network_bandwidth = machine.adapter.rank_bandwidth;
  model.rank_memory_bandwidth = machine.memory.rank_bandwidth;
  model.calls.eager_below = model.calls.buffered_below = messages.eager_limit + 1;
  model.handshake_latencies = messages.handshake_latencies;
  model.rendezvous_reverse_load = messages.reverse_load;
  model.eager_in_order = messages.in_order;
  model.rendezvous_half_duplex = messages.half_duplex;
  model.calls.send_overhead = model.calls.isend_overhead = overhead(messages.send_overhead);
  model.calls.receive_overhead = overhead(messages.receive_overhead);
  model.calls.overheads_on_rendezvous = true;
  model.calls.pack_seconds_per_run = machine.node.pack_overhead;
  model.calls.pack_seconds_per_byte = per_byte(machine.node.copy_bandwidth);
  if (messages.fetch_latencies > 0 && messages.inline_limit < messages.eager_limit) {
    model.latency_factor.steps = {{messages.inline_limit + messages.header_bytes, 1 + messages.fetch_latencies},
                                  {messages.eager_limit + messages.header_bytes, 1}};
  }
  model.burst_bytes = static_cast<double>(machine.adapter.burst);
  model.burst_refill = machine.adapter.bandwidth;
  model.collective_overhead = messages.collective_overhead;
  model.memory = {.reduce_seconds_per_byte = per_byte(machine.node.reduce_bandwidth),
                  .copy_seconds_per_byte = per_byte(machine.node.copy_bandwidth),
                  .cache_bytes = machine.node.cache,
                  .miss_seconds_per_byte = per_byte(machine.node.miss_bandwidth),
                  // The bandwidth counts a message's bytes once, and they are both read and written.
                  .node_seconds_per_byte = per_byte(2 * machine.memory.bandwidth),
                  .fresh_from = machine.node.fresh_scratch,
                  .first_touch_seconds_per_byte = per_byte(machine.node.first_touch_bandwidth)};
  return model;
}

}  // namespace

std::int64_t fixed_nodes(const Machine& machine) {
  const Machine::Network& network = machine.network;
  if (network.topology != TopologyKind::file) return machine.node.count;
  if (!network.fabric) throw InputError("a platform that names a topology file must come from load_machine()");
  return std::ssize(network.fabric->cabling().hosts);
}

std::unique_ptr<Platform> make_platform(const Machine& machine, std::int64_t nodes) {
  const Machine::Network& network = machine.network;
  const HostId hosts = within_limit(fixed_nodes(machine) > 0 ? fixed_nodes(machine) : nodes, most_hosts, "hosts");
  std::unique_ptr<Topology> topology = machine_topology(network, hosts);
  if (topology->hosts < hosts) {
    throw InputError(fmt::format("a {} cannot hold {} nodes", topology->description, hosts));
  }
  Wiring wiring{.adapter = {machine.adapter.bandwidth, machine.adapter.latency},
                .trunk = {network.bandwidth, network.latency},
                .loopback = Link{machine.memory.bandwidth, machine.memory.latency},
                .loopback_name = "memory"};
  if (network.topology == TopologyKind::flat) {
    if (network.bandwidth > 0) wiring.backbone = wiring.trunk;
    if (network.bandwidth == 0) wiring.adapter.latency += network.latency / 2;
  }
  auto platform = std::make_unique<ZonedPlatform>();
  platform->description = machine.description;
  platform->network = topology->description;
  platform->model = physical_model(machine);
  platform->calibration = machine.calibration;
  const Host host{within_limit(machine.node.cores, most_cores, "cores in a node"), machine.node.flops_per_second};
  platform->add_cluster("", std::move(topology), wiring, host, host_names_of(machine, hosts), nullptr);
  return platform;
}

}  // namespace tutti::inline platform
