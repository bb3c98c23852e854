#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "platform/limits.hpp"
#include "platform/topology/topology.hpp"

namespace tutti::inline platform {
namespace {

// The cables of several sets of equal size, in each of which every two members are joined.
struct Cliques {
  struct Pair {
    std::int32_t clique;
    std::int32_t low;
    std::int32_t high;
  };

  Cliques() = default;
  Cliques(CableId first, std::int64_t count, std::int64_t size, std::int64_t width)
      : first(first),
        each(within_limit(size * (size - 1) / 2, most_links, "links")),
        end(within_limit(first + count * each, most_links, "links")),
        width(within_limit(width, most_links, "links")) {}

  void cross(std::int32_t clique, std::int32_t from, std::int32_t to, const RouteWriter& route) const {
    const auto [low, high] = std::minmax(from, to);
    route.cross(first + clique * each + high * (high - 1) / 2 + low,
                from < to ? Direction::forward : Direction::backward);
  }

  Pair ends(CableId cable) const {
    const std::int32_t index = (cable - first) % each;
    const auto high = static_cast<std::int32_t>((1 + std::sqrt(1 + 8.0 * index)) / 2);
    return {(cable - first) / each, index - high * (high - 1) / 2, high};
  }

  CableId first = 0;
  CableId each = 0;
  CableId end = 0;
  int width = 1;
};

// Minimal routing: along the chassis, then across the group, on each side of the one cable between two groups.
class Dragonfly final : public Topology {
 public:
  explicit Dragonfly(const DragonflyShape& shape) {
    const auto checked = [](std::int64_t count) { return within_limit(count, most_hosts, "hosts"); };
    hosts_per_router_ = checked(shape.hosts_per_router);
    slots_ = checked(shape.routers_per_chassis);
    chassis_ = checked(shape.chassis_per_group);
    group_size_ = checked(shape.chassis_per_group * slots_);
    const std::int64_t routers = checked(std::int64_t{checked(shape.groups)} * group_size_);
    hosts = checked(routers * hosts_per_router_);
    vertices = hosts + checked(routers);
    in_chassis_ = Cliques(hosts, routers / slots_, slots_, shape.router_cables);
    in_group_ = Cliques(in_chassis_.end, routers / chassis_, chassis_, shape.chassis_cables);
    global_ = Cliques(in_group_.end, 1, shape.groups, shape.group_cables);
    cables = global_.end;
    description = fmt::format("dragonfly of {} groups x {} chassis x {} routers x {} hosts", shape.groups, chassis_,
                              slots_, hosts_per_router_);
  }

  void write_route(HostId from, HostId to, const RouteWriter& route) const override {
    Router here = from / hosts_per_router_;
    const Router target = to / hosts_per_router_;
    const std::int32_t group = here / group_size_;
    const std::int32_t target_group = target / group_size_;
    route.pass(from);
    route.cross(from, Direction::forward);
    if (group != target_group) {
      const Router exit = gateway(group, target_group);
      cross_group(here, exit, route);
      route.pass(hosts + exit);
      global_.cross(0, group, target_group, route);
      here = gateway(target_group, group);
    }
    cross_group(here, target, route);
    route.pass(hosts + target);
    route.cross(to, Direction::backward);
    route.pass(to);
  }

  Cable cable(CableId cable) const override {
    if (cable < hosts) return {.from = cable, .to = hosts + cable / hosts_per_router_, .is_adapter = true};
    const Cliques& kind = cable < in_chassis_.end ? in_chassis_ : cable < in_group_.end ? in_group_ : global_;
    const Cliques::Pair pair = kind.ends(cable);
    const auto router = [&](std::int32_t member, std::int32_t other) {
      if (&kind == &in_chassis_) return pair.clique * slots_ + member;
      if (&kind == &in_group_) return pair.clique / slots_ * group_size_ + member * slots_ + pair.clique % slots_;
      return gateway(member, other);
    };
    return {.from = hosts + router(pair.low, pair.high),
            .to = hosts + router(pair.high, pair.low),
            .width = static_cast<double>(kind.width)};
  }

  std::string switch_name(Vertex vertex) const override {
    const Router router = vertex - hosts;
    return fmt::format("router{}.{}.{}", router / group_size_, router / slots_ % chassis_, router % slots_);
  }

 private:
  using Router = std::int32_t;

  Router gateway(std::int32_t group, std::int32_t towards) const { return group * group_size_ + towards % group_size_; }

  void cross_group(Router from, Router to, const RouteWriter& route) const {
    const std::int32_t chassis = from / slots_;
    const std::int32_t slot = to % slots_;
    const Router corner = chassis * slots_ + slot;
    if (from != corner) {
      route.pass(hosts + from);
      in_chassis_.cross(chassis, from % slots_, slot, route);
    }
    if (corner != to) {
      route.pass(hosts + corner);
      in_group_.cross(chassis / chassis_ * slots_ + slot, chassis % chassis_, to / slots_ % chassis_, route);
    }
  }

  std::int32_t hosts_per_router_;
  std::int32_t slots_;       // routers in a chassis
  std::int32_t chassis_;     // in a group
  std::int32_t group_size_;  // in routers
  Cliques in_chassis_;
  Cliques in_group_;
  Cliques global_;
};

}  // namespace

std::unique_ptr<Topology> make_dragonfly(const DragonflyShape& shape) { return std::make_unique<Dragonfly>(shape); }

}  // namespace tutti::inline platform
