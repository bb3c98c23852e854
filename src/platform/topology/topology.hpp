#pragma once

#include <memory>
#include <string>
#include <vector>

#include "platform/platform.hpp"

namespace tutti::inline platform {

using CableId = std::int32_t;  // within one topology
using Vertex = std::int32_t;   // within one topology: its hosts, then its switches

enum class Direction : std::uint8_t { forward, backward };

// Turns the cables and vertices that a route passes into the platform's links.
struct RouteWriter {
  static constexpr LinkId absent = -1;

  std::vector<LinkId>& links;
  LinkId first_cable;
  bool split_duplex;
  LinkId first_limiter;
  LinkId backbone;

  void cross(CableId cable, Direction direction) const {
    links.push_back(first_cable + (split_duplex ? 2 * cable + (direction == Direction::backward) : cable));
  }
  void pass(Vertex vertex) const {
    if (first_limiter != absent) links.push_back(first_limiter + vertex);
  }
  void cross_backbone() const {
    if (backbone != absent) links.push_back(backbone);
  }
};

struct Cable {
  Vertex from;  // going forward
  Vertex to;
  bool is_adapter = false;  // it joins a host to the network
  double width = 1;         // parallel cables that are merged into this one
  int number = 0;           // among those that join the same two vertices and are not merged
};

// A regular network. Everything about it is arithmetic, so its size costs no memory.
class Topology {
 public:
  virtual ~Topology() = default;

  virtual void write_route(HostId from, HostId to, const RouteWriter& route) const = 0;
  virtual Cable cable(CableId cable) const = 0;
  virtual std::string switch_name(Vertex vertex) const = 0;

  std::string description;
  HostId hosts = 0;
  Vertex vertices = 0;
  CableId cables = 0;
};

// All of these throw InputError if the network is past the limits. Counts are at least 1.

// One switch, whose vertex may also be either end of a route.
std::unique_ptr<Topology> make_flat(std::int64_t hosts);

// The first dimension varies fastest. Without adapters, the hosts themselves are the switches.
std::unique_ptr<Topology> make_torus(const std::vector<std::int64_t>& dimensions, bool with_adapters);

struct TreeLevel {
  std::int64_t children;    // of a switch on this level
  std::int64_t parents;     // on this level, of each child
  std::int64_t cables = 1;  // between a child and a parent
};
// From the leaves up. Routing counts the hosts from `first_host`.
std::unique_ptr<Topology> make_fat_tree(const std::vector<TreeLevel>& levels, HostId first_host = 0);

// Groups of four hosts, groups of four such groups, and so on. Each group has one cable to the rest of the network,
// `growth` times as wide as those of its members.
inline constexpr std::int32_t hierarchy_arity = 4;
std::unique_ptr<Topology> make_hierarchy(std::int64_t hosts, double growth);

struct DragonflyShape {
  std::int64_t groups = 1;
  std::int64_t chassis_per_group = 1;
  std::int64_t routers_per_chassis = 1;
  std::int64_t hosts_per_router = 1;
  std::int64_t group_cables = 1;    // between two groups
  std::int64_t chassis_cables = 1;  // between like routers of two chassis
  std::int64_t router_cables = 1;   // between two routers of a chassis
};
std::unique_ptr<Topology> make_dragonfly(const DragonflyShape& shape);

}  // namespace tutti::inline platform
