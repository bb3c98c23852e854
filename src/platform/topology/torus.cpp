#include <fmt/core.h>

#include "platform/limits.hpp"
#include "platform/topology/topology.hpp"

namespace tutti::inline platform {
namespace {

// Each switch owns one cable in each dimension, to its next neighbour. Routes correct the dimensions in order.
class Torus final : public Topology {
 public:
  Torus(const std::vector<std::int64_t>& dimensions, bool with_adapters) {
    within_limit(std::ssize(dimensions), most_levels, "dimensions");
    hosts = 1;
    for (const std::int64_t size : dimensions) {
      rings_.push_back({within_limit(size, most_hosts, "hosts"), hosts});
      hosts = within_limit(hosts * size, most_hosts, "hosts");
      description += fmt::format("{}{}", description.empty() ? "torus of " : " x ", size);
    }
    adapters_ = with_adapters ? hosts : 0;
    vertices = adapters_ + hosts;
    cables = within_limit(adapters_ + hosts * std::ssize(rings_), most_links, "links");
  }

  void write_route(HostId from, HostId to, const RouteWriter& route) const override {
    if (adapters_ > 0) route.cross(from, Direction::forward);
    HostId here = from;
    CableId first_cable = adapters_;
    for (const Ring& ring : rings_) {
      const int target = ring.coordinate(to);
      const bool upward = ring.leads_up(ring.coordinate(here), target);
      while (ring.coordinate(here) != target) {
        const HostId next = ring.neighbour(here, upward);
        route.pass(adapters_ + here);
        route.cross(first_cable + (upward ? here : next), upward ? Direction::forward : Direction::backward);
        here = next;
      }
      first_cable += hosts;
    }
    route.pass(adapters_ + to);
    if (adapters_ > 0) route.cross(to, Direction::backward);
  }

  Cable cable(CableId cable) const override {
    if (cable < adapters_) return {.from = cable, .to = adapters_ + cable, .is_adapter = true};
    const HostId owner = cable % hosts;
    const Ring& ring = rings_[to_size((cable - adapters_) / hosts)];
    return {.from = adapters_ + owner,
            .to = adapters_ + ring.neighbour(owner, true),
            .number = ring.size == 2 ? ring.coordinate(owner) : 0};
  }

  std::string switch_name(Vertex vertex) const override { return fmt::format("router{}", vertex - hosts); }

 private:
  struct Ring {
    int size;
    HostId stride;

    int coordinate(HostId host) const { return host / stride % size; }
    HostId neighbour(HostId host, bool upward) const {
      const int place = coordinate(host);
      return host + ((place + (upward ? 1 : size - 1)) % size - place) * stride;
    }
    // The shorter way round, with SimGrid's choice where both are equal.
    bool leads_up(int source, int target) const {
      const int half = size / 2;
      return (source < target && target <= source + half) || (source > half && (source + half) % size >= target);
    }
  };

  std::vector<Ring> rings_;
  CableId adapters_;
};

}  // namespace

std::unique_ptr<Topology> make_torus(const std::vector<std::int64_t>& dimensions, bool with_adapters) {
  return std::make_unique<Torus>(dimensions, with_adapters);
}

}  // namespace tutti::inline platform
