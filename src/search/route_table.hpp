#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "collective/layout.hpp"
#include "sim/path.hpp"

namespace tutti::search {

// The routes between a job's nodes, reduced to what an estimate needs, and remembered. Links are renumbered densely.
class RouteTable {
 public:
  static constexpr std::size_t most_crossings = 8;

  struct Crossing {
    std::uint32_t link;
    double weight;             // how many flows one message stands for
    Seconds seconds_per_byte;  // of the link
  };
  struct Route {
    Seconds latency = 0;
    BytesPerSecond top_speed = 0;
    std::uint32_t first_crossing = 0;
    std::uint32_t crossings = 0;
  };

  // Both must outlive it. Node i is on hosts[i].
  RouteTable(const Platform& platform, const std::vector<HostId>& hosts) : platform_(platform), hosts_(hosts) {}

  const Platform& platform() const { return platform_; }
  std::size_t links() const { return number_of_link_.size(); }
  std::span<const Crossing> crossings(const Route& route) const {
    return std::span(crossings_).subspan(route.first_crossing, route.crossings);
  }

  Route between(Node from, Node to);
  // What one message meets if each of so many nodes sends one at once, to the node `distance` further on.
  Route of_shift(Node distance, Node nodes);
  // Forgets all routes if there are very many.
  void trim();

 private:
  struct Load {
    LinkId link;
    double weight;
    BytesPerSecond bandwidth;

    Seconds seconds_per_byte() const { return weight / bandwidth; }
  };

  using Totals = absl::flat_hash_map<LinkId, Load>;

  static std::optional<LinkId> fullest_of(const Totals& totals);
  void trace(Node from, Node to);
  Route add_traced(Seconds latency);
  Seconds add_shift(Node distance, Node nodes, Totals& totals);
  std::optional<LinkId> narrowest_link(Node nodes);

  const Platform& platform_;
  const std::vector<HostId>& hosts_;
  Path path_;
  std::vector<Load> traced_;
  absl::flat_hash_map<Node, std::optional<LinkId>> narrowest_;
  absl::flat_hash_map<std::pair<Node, Node>, Route> direct_;
  absl::flat_hash_map<std::pair<Node, Node>, Route> shifts_;
  absl::flat_hash_map<LinkId, std::uint32_t> number_of_link_;
  std::vector<Crossing> crossings_;
};

}  // namespace tutti::search
