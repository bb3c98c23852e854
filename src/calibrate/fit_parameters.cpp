#include "calibrate/fit_parameters.hpp"

#include <algorithm>
#include <cmath>

namespace tutti::calibrate {
namespace {

void scale_speed(Machine::LinkSpec& link, double factor) {
  link.bandwidth *= factor;
  link.rank_bandwidth *= factor;
}

// What many messages get beyond one alone. As a surplus it cannot turn negative, where it would have no effect.
void scale_surplus(Machine::LinkSpec& link, double factor) {
  link.bandwidth = link.rank_bandwidth + (link.bandwidth - link.rank_bandwidth) * factor;
}

void scale_network_speed(Machine& machine, double factor) {
  scale_speed(machine.adapter, factor);
  machine.network.bandwidth *= factor;
}

void scale_network_delays(Machine& machine, double factor) {
  machine.adapter.latency *= factor;
  machine.network.latency *= factor;
  machine.messages.send_overhead *= factor;
  machine.messages.receive_overhead *= factor;
}

}  // namespace

std::vector<FitParameter> coarse_parameters(Reach reach) {
  std::vector<FitParameter> parameters;
  if (reach.across_nodes)
    parameters = {{"network speed", scale_network_speed}, {"network delays", scale_network_delays}};
  if (reach.within_nodes) {
    parameters.push_back({"memory speed", [](Machine& m, double f) { scale_speed(m.memory, f); }});
    parameters.push_back({"memory delay", [](Machine& m, double f) { m.memory.latency *= f; }});
  }
  return parameters;
}

std::vector<FitParameter> fine_parameters(const Machine& machine, Reach reach) {
  std::vector<FitParameter> parameters = {
      {"node.reduce_bandwidth", [](Machine& m, double f) { m.node.reduce_bandwidth *= f; }},
      {"node.copy_bandwidth", [](Machine& m, double f) { m.node.copy_bandwidth *= f; }},
      {"messages.handshake_latencies", [](Machine& m, double f) { m.messages.handshake_latencies *= f; }},
      {"messages.send_overhead", [](Machine& m, double f) { m.messages.send_overhead *= f; }},
      {"messages.receive_overhead", [](Machine& m, double f) { m.messages.receive_overhead *= f; }},
      {"messages.eager_copy_bandwidth", [](Machine& m, double f) { m.messages.eager_copy_bandwidth *= f; }}};
  if (reach.within_nodes) {
    parameters.push_back({"memory.rank_bandwidth", [](Machine& m, double f) { scale_speed(m.memory, f); }});
    parameters.push_back({"memory.bandwidth", [](Machine& m, double f) { scale_surplus(m.memory, f); }});
    parameters.push_back({"memory.latency", [](Machine& m, double f) { m.memory.latency *= f; }});
  }
  if (!reach.across_nodes) return parameters;
  parameters.push_back({"adapter.rank_bandwidth", [](Machine& m, double f) { scale_speed(m.adapter, f); }});
  parameters.push_back({"adapter.bandwidth", [](Machine& m, double f) { scale_surplus(m.adapter, f); }});
  parameters.push_back({"adapter.latency", [](Machine& m, double f) { m.adapter.latency *= f; }});
  if (machine.messages.reverse_load > 0) {
    parameters.push_back({"messages.reverse_load", [](Machine& m, double f) {
                            m.messages.reverse_load = std::min(1.0, m.messages.reverse_load * f);
                          }});
  }
  if (machine.network.bandwidth > 0) {
    parameters.push_back({"network.bandwidth", [](Machine& m, double f) { m.network.bandwidth *= f; }});
  }
  if (machine.network.latency > 0) {
    parameters.push_back({"network.latency", [](Machine& m, double f) { m.network.latency *= f; }});
  }
  return parameters;
}

Machine scaled(Machine machine, const std::vector<FitParameter>& parameters, const std::vector<double>& positions) {
  constexpr double furthest = 16;  // a factor of nine million
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    parameters[i].scale(machine, std::exp(std::clamp(positions[i], -furthest, furthest)));
  }
  return machine;
}

Machine with_every_figure(Machine machine) {
  const auto fill = [](double& figure, double typical) { figure = figure > 0 ? figure : typical; };
  fill(machine.node.reduce_bandwidth, 6e9);
  fill(machine.node.copy_bandwidth, 10e9);
  fill(machine.messages.handshake_latencies, 2);
  fill(machine.messages.send_overhead, 100e-9);
  fill(machine.messages.receive_overhead, 100e-9);
  fill(machine.messages.eager_copy_bandwidth, 20e9);
  for (Machine::LinkSpec* link : {&machine.memory, &machine.adapter}) {
    fill(link->latency, 100e-9);
    fill(link->rank_bandwidth, link->bandwidth);
    link->rank_bandwidth = std::min(link->rank_bandwidth, 0.9 * link->bandwidth);
  }
  return machine;
}

}  // namespace tutti::calibrate
