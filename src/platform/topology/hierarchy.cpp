#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "platform/limits.hpp"
#include "platform/topology/topology.hpp"

namespace tutti::inline platform {
namespace {

// A tree in which every vertex but the root has one cable upward, which bears its number.
class Hierarchy final : public Topology {
 public:
  Hierarchy(std::int64_t host_count, double growth) : growth_(growth) {
    vertices = hosts = within_limit(host_count, most_hosts, "hosts");
    first_on_level_.push_back(0);
    std::int32_t groups = hosts;
    do {
      groups = (groups - 1) / hierarchy_arity + 1;
      first_on_level_.push_back(std::exchange(vertices, vertices + groups));
    } while (groups > 1);
    cables = vertices - 1;
    const std::size_t levels = first_on_level_.size() - 1;
    description = fmt::format("hierarchy of {} level{}", levels, levels == 1 ? "" : "s");
  }

  void write_route(HostId from, HostId to, const RouteWriter& route) const override { climb(0, from, to, route); }

  Cable cable(CableId cable) const override {
    const std::size_t level = level_of(cable);
    return {.from = cable,
            .to = first_on_level_[level + 1] + (cable - first_on_level_[level]) / hierarchy_arity,
            .is_adapter = level == 0,
            .width = level == 0 ? 1 : std::pow(growth_, static_cast<double>(level - 1))};
  }

  std::string switch_name(Vertex vertex) const override {
    return fmt::format("group{}.{}", level_of(vertex), vertex - first_on_level_[level_of(vertex)]);
  }

 private:
  // The ends are counted within the level.
  void climb(std::size_t level, std::int32_t from, std::int32_t to, const RouteWriter& route) const {
    route.cross(first_on_level_[level] + from, Direction::forward);
    if (from / hierarchy_arity != to / hierarchy_arity) {
      climb(level + 1, from / hierarchy_arity, to / hierarchy_arity, route);
    }
    route.cross(first_on_level_[level] + to, Direction::backward);
  }

  std::size_t level_of(Vertex vertex) const {
    return to_size(std::ranges::upper_bound(first_on_level_, vertex) - first_on_level_.begin() - 1);
  }

  double growth_;
  std::vector<Vertex> first_on_level_;  // the hosts are level 0
};

}  // namespace

std::unique_ptr<Topology> make_hierarchy(std::int64_t hosts, double growth) {
  return std::make_unique<Hierarchy>(hosts, growth);
}

}  // namespace tutti::inline platform
