#include "calibrate/fit_parameters.hpp"

#include <algorithm>
#include <cmath>

#include "platform/cluster.hpp"

namespace tutti::calibrate {
namespace {

using LinkSpec = Machine::LinkSpec;
using Messages = Machine::Messages;

template <auto table, auto key, int most = 0>
FitParameter figure(std::string_view name, double spread) {
  return {name, spread, [](const Machine& machine) { return static_cast<double>(machine.*table.*key); },
          [](Machine& machine, double factor) {
            auto& value = machine.*table.*key;
            const double wanted = static_cast<double>(value) * factor;
            if constexpr (std::is_integral_v<std::remove_reference_t<decltype(value)>>) {
              value = std::llround(std::clamp(wanted, 1.0, 1e12));
            } else {
              value = most > 0 ? std::min<double>(wanted, most) : wanted;
            }
          }};
}

// A rank's bandwidth, and with it that of the node.
template <auto link>
FitParameter speed(std::string_view name, double spread) {
  return {name, spread, [](const Machine& machine) { return (machine.*link).rank_bandwidth; },
          [](Machine& machine, double factor) {
            (machine.*link).bandwidth *= factor;
            (machine.*link).rank_bandwidth *= factor;
          }};
}

// What a node's ranks get beyond one alone. As a surplus it cannot turn negative, where it would have no effect.
template <auto link>
FitParameter surplus(std::string_view name, double spread) {
  return {name, spread,
          [](const Machine& machine) { return (machine.*link).bandwidth / (machine.*link).rank_bandwidth - 1; },
          [](Machine& machine, double factor) {
            LinkSpec& spec = machine.*link;
            spec.bandwidth = spec.rank_bandwidth + (spec.bandwidth - spec.rank_bandwidth) * factor;
          }};
}

void scale_overheads(Machine& machine, double factor) {
  machine.messages.send_overhead *= factor;
  machine.messages.receive_overhead *= factor;
}

void scale_network_speed(Machine& machine, double factor) {
  machine.adapter.bandwidth *= factor;
  machine.adapter.rank_bandwidth *= factor;
  machine.network.bandwidth *= factor;
}

void scale_network_delays(Machine& machine, double factor) {
  machine.adapter.latency *= factor;
  machine.network.latency *= factor;
  scale_overheads(machine, factor);
}

}  // namespace

std::vector<FitParameter> coarse_parameters(Reach reach) {
  constexpr double anything = 4;
  std::vector<FitParameter> all = {
      figure<&Machine::node, &Machine::Node::reduce_bandwidth>("node.reduce_bandwidth", 1)};
  if (reach.across_nodes) {
    all.push_back(
        {"network speed", anything, [](const Machine& m) { return m.adapter.bandwidth; }, scale_network_speed});
    all.push_back(
        {"network delays", anything, [](const Machine& m) { return m.adapter.latency; }, scale_network_delays});
  }
  if (reach.within_nodes) {
    all.push_back(speed<&Machine::memory>("memory.rank_bandwidth", 1));
    all.push_back(figure<&Machine::memory, &LinkSpec::latency>("memory.latency", 1));
  }
  return all;
}

std::vector<FitParameter> fine_parameters(const Machine& machine, Reach reach) {
  using Node = Machine::Node;
  using Network = Machine::Network;
  constexpr auto node = &Machine::node;
  constexpr auto messages = &Machine::messages;
  std::vector<FitParameter> all = {
      figure<node, &Node::reduce_bandwidth>("node.reduce_bandwidth", 0.8),
      figure<node, &Node::copy_bandwidth>("node.copy_bandwidth", 0.5),
      figure<node, &Node::cache>("node.cache", 0.8),
      figure<node, &Node::miss_bandwidth>("node.miss_bandwidth", 0.6),
      figure<node, &Node::first_touch_bandwidth>("node.first_touch_bandwidth", 0.6),
      figure<messages, &Messages::fetch_latencies>("messages.fetch_latencies", 1),
      figure<messages, &Messages::handshake_latencies>("messages.handshake_latencies", 0.5),
      figure<messages, &Messages::rendezvous_overhead>("messages.rendezvous_overhead", 1),
      figure<messages, &Messages::send_overhead>("messages.send_overhead", 0.5),
      figure<messages, &Messages::receive_overhead>("messages.receive_overhead", 0.5),
      figure<messages, &Messages::eager_copy_bandwidth>("messages.eager_copy_bandwidth", 0.8),
      figure<messages, &Messages::collective_overhead>("messages.collective_overhead", 1)};
  if (reach.within_nodes) {
    all.push_back(speed<&Machine::memory>("memory.rank_bandwidth", 0.8));
    all.push_back(surplus<&Machine::memory>("memory.bandwidth", 1));
    all.push_back(figure<&Machine::memory, &LinkSpec::latency>("memory.latency", 1));
  }
  if (reach.across_nodes) {
    all.push_back(speed<&Machine::adapter>("adapter.rank_bandwidth", 1));
    // One rank on each node cannot show it, and a free surplus would only cancel the reverse load.
    if (reach.within_nodes) all.push_back(surplus<&Machine::adapter>("adapter.bandwidth", 1.5));
    all.push_back(figure<&Machine::adapter, &LinkSpec::latency>("adapter.latency", 1));
    all.push_back(figure<&Machine::adapter, &LinkSpec::burst>("adapter.burst", 2));
    all.push_back(figure<messages, &Messages::reverse_load, 1>("messages.reverse_load", 1));
    all.push_back(figure<&Machine::network, &Network::bandwidth>("network.bandwidth", 1));
    all.push_back(figure<&Machine::network, &Network::latency>("network.latency", 1));
  }
  if (reach.across_nodes && machine.network.topology == TopologyKind::hierarchy) {
    all.push_back(
        {"network.growth", 0.1, [](const Machine& m) { return m.network.growth; },
         [](Machine& m, double factor) { m.network.growth = std::clamp(m.network.growth * factor, 1.0, 4.0); }});
  }
  std::erase_if(all, [&](const FitParameter& parameter) { return parameter.value(machine) <= 0; });
  return all;
}

Machine scaled(Machine machine, const std::vector<FitParameter>& parameters, const std::vector<double>& positions) {
  constexpr double furthest = 16;  // a factor of nine million
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    parameters[i].scale(machine, std::exp(std::clamp(positions[i], -furthest, furthest)));
  }
  return machine;
}

Machine with_every_figure(Machine machine) {
  const Machine typical = read_machine(platform_text(std::string(default_machine)), "the default platform");
  if (machine.messages.fetch_latencies == 0) machine.messages.inline_limit = typical.messages.inline_limit;
  for (LinkSpec* link : {&machine.memory, &machine.adapter}) {
    if (link->rank_bandwidth == 0) link->rank_bandwidth = link->bandwidth;
    link->rank_bandwidth = std::min(link->rank_bandwidth, 0.95 * link->bandwidth);
  }
  const auto fill = [&](auto table, auto... keys) {
    ((machine.*table.*keys = machine.*table.*keys > 0 ? machine.*table.*keys : typical.*table.*keys), ...);
  };
  using Node = Machine::Node;
  fill(&Machine::node, &Node::reduce_bandwidth, &Node::copy_bandwidth, &Node::cache, &Node::miss_bandwidth,
       &Node::first_touch_bandwidth);
  fill(&Machine::messages, &Messages::fetch_latencies, &Messages::handshake_latencies, &Messages::send_overhead,
       &Messages::receive_overhead, &Messages::eager_copy_bandwidth, &Messages::rendezvous_overhead,
       &Messages::collective_overhead);
  fill(&Machine::memory, &LinkSpec::latency);
  fill(&Machine::adapter, &LinkSpec::latency);
  return machine;
}

}  // namespace tutti::calibrate
