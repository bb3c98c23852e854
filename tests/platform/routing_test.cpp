#include <fmt/format.h>

#include <random>
#include <set>

#include "platform/fixtures.hpp"
#include "platform/topology/topology.hpp"

namespace tutti::testing {
namespace {

using ::testing::ElementsAre;

int pick(std::mt19937& random, int least, int most) { return std::uniform_int_distribution(least, most)(random); }

struct Stride {
  Cable cable;
  Vertex reached;
};

// Follows a route by the ends of its cables alone, and fails unless they form one path from `from` to `to`.
std::vector<Stride> walk(const Topology& topology, HostId from, HostId to) {
  std::vector<LinkId> links;
  topology.write_route(from, to, {links, 0, true, RouteWriter::absent, RouteWriter::absent});
  std::vector<Stride> strides;
  Vertex here = from;
  for (const LinkId link : links) {
    EXPECT_LT(link / 2, topology.cables);
    const Cable cable = topology.cable(link / 2);
    EXPECT_EQ(here, link % 2 ? cable.to : cable.from) << topology.description << ": " << from << " to " << to;
    here = link % 2 ? cable.from : cable.to;
    strides.push_back({cable, here});
  }
  EXPECT_EQ(here, to);
  return strides;
}

// The fewest cables from a host to each vertex.
std::vector<std::size_t> distances(const Topology& topology, HostId from) {
  std::vector<std::size_t> distance(to_size(topology.vertices), 1000);
  distance[to_size(from)] = 0;
  for (bool changed = true; std::exchange(changed, false);) {
    for (CableId id = 0; id < topology.cables; ++id) {
      const Cable cable = topology.cable(id);
      std::size_t& a = distance[to_size(cable.from)];
      std::size_t& b = distance[to_size(cable.to)];
      if (std::max(a, b) <= std::min(a, b) + 1) continue;
      (a > b ? a : b) = std::min(a, b) + 1;
      changed = true;
    }
  }
  return distance;
}

void expect_shortest_routes(const Topology& topology, std::mt19937& random) {
  const HostId from = pick(random, 0, topology.hosts - 1);
  const std::vector<std::size_t> distance = distances(topology, from);
  for (HostId to = 0; to < topology.hosts; ++to) {
    if (to == from) continue;
    ASSERT_EQ(walk(topology, from, to).size(), distance[to_size(to)]) << topology.description;
  }
}

TEST(Routing, ToriTakeShortestPaths) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<std::int64_t> dimensions(to_size(pick(random, 1, 3)));
    for (std::int64_t& size : dimensions) size = pick(random, 1, 6);
    expect_shortest_routes(*make_torus(dimensions, trial % 2 == 0), random);
  }
}

TEST(Routing, FatTreesTakeShortestPaths) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<TreeLevel> levels(to_size(pick(random, 1, 3)));
    for (TreeLevel& level : levels) level = {pick(random, 1, 4), pick(random, 1, 3), pick(random, 1, 3)};
    expect_shortest_routes(*make_fat_tree(levels), random);
  }
}

TEST(Routing, DragonfliesOfOneGroupTakeShortestPaths) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 30; ++trial) {
    expect_shortest_routes(*make_dragonfly({1, pick(random, 1, 4), pick(random, 1, 5), pick(random, 1, 2)}), random);
  }
}

TEST(Routing, DragonfliesCrossOneGlobalCableEvenWithMoreGroupsThanRouters) {
  const auto dragonfly =
      make_dragonfly({.groups = 9, .chassis_per_group = 2, .routers_per_chassis = 3, .group_cables = 7});
  for (HostId from = 0; from < dragonfly->hosts; ++from) {
    for (HostId to = 0; to < dragonfly->hosts; ++to) {
      const std::vector<Stride> strides = walk(*dragonfly, from, to);
      ASSERT_LE(strides.size(), 7);
      ASSERT_EQ(std::ranges::count(strides, 7, [](const Stride& stride) { return stride.cable.width; }),
                from / 6 != to / 6);
    }
  }
}

TEST(Routing, AFullFatTreeCarriesAnyShiftWithoutSharingALink) {
  const auto platform = xml_platform(cluster_tag(64, "topology='FAT_TREE' topo_parameters='3;4,4,4;1,4,4;1,1,1'"));
  for (HostId shift = 1; shift < 64; ++shift) {
    std::set<LinkId> used;
    for (HostId from = 0; from < 64; ++from) {
      for (const LinkId link : route_links(*platform, from, (from + shift) % 64)) ASSERT_TRUE(used.insert(link).second);
    }
  }
}

TEST(Routing, AFatTreeGoesUpByDestinationAndDownBySource) {
  const auto tree = xml_platform(cluster_tag(16, "topology='FAT_TREE' topo_parameters='2;4,4;1,2;1,2'"));
  EXPECT_THAT(route_names(*tree, "n0", "n7"), ElementsAre("n0 -> c/switch1.0", "c/switch1.0 -> c/switch2.1 (cable 2)",
                                                          "c/switch2.1 -> c/switch1.1", "c/switch1.1 -> n7"));
  EXPECT_THAT(route_names(*tree, "n1", "n4"), ElementsAre("n1 -> c/switch1.0", "c/switch1.0 -> c/switch2.0",
                                                          "c/switch2.0 -> c/switch1.1 (cable 2)", "c/switch1.1 -> n4"));
  EXPECT_THAT(route_names(*tree, "n5", "n5"), ElementsAre("n5 -> c/switch1.1", "c/switch1.1 -> n5"));
}

TEST(Routing, ARingBreaksTiesAsSimGridDoes) {
  const auto ring = xml_platform(cluster_tag(6, "topology='TORUS' topo_parameters='6'"));
  EXPECT_EQ(route_names(*ring, "n0", "n3").front(), "n0 -> n1");
  EXPECT_EQ(route_names(*ring, "n4", "n1").front(), "n4 -> n5");
  EXPECT_EQ(route_names(*ring, "n3", "n0").front(), "n3 -> n2");
  EXPECT_THAT(route_names(*ring, "n3", "n3"), ElementsAre("n3 loopback"));
}

TEST(Routing, ADragonflyStaysInItsChassisWhenItCan) {
  const auto fly = xml_platform(cluster_tag(120, "topology='DRAGONFLY' topo_parameters='3,4;4,3;5,1;2'"));
  EXPECT_THAT(route_names(*fly, "n10", "n12"),
              ElementsAre("n10 -> c/router0.1.0", "c/router0.1.0 -> c/router0.1.1", "c/router0.1.1 -> n12"));
  const std::vector<LinkId> across = route_links(*fly, 10, 2);
  ASSERT_EQ(across.size(), 4);
  EXPECT_EQ(fly->link(across[2]).bandwidth, 3 * 125e6);
}

TEST(Routing, AFlatClusterListsNoLinkTwice) {
  const std::string extras = "bb_bw='1GBps' bb_lat='1us' limiter_link='200MBps' ";
  const auto split = xml_platform(cluster_tag(2, extras));
  EXPECT_THAT(route_names(*split, "n0", "n1"),
              ElementsAre("n0 limiter", "n0 -> c/switch", "c/backbone", "c/switch -> n1", "n1 limiter"));
  EXPECT_THAT(route_names(*split, "n0", "n0"),
              ElementsAre("n0 limiter", "n0 -> c/switch", "c/backbone", "c/switch -> n0"));
  EXPECT_THAT(route_names(*xml_platform(cluster_tag(2, extras + "sharing_policy='SHARED'")), "n0", "n0"),
              ElementsAre("n0 limiter", "n0 <-> c/switch", "c/backbone"));
}

TEST(Routing, FloydZonesAgreeWithFloydAndWarshall) {
  constexpr std::size_t size = 9;
  std::mt19937 random(4);
  for (int trial = 0; trial < 40; ++trial) {
    std::vector paths(size, std::vector<Names>(size));
    std::string body = "<zone id='z' routing='Floyd'>";
    for (std::size_t from = 0; from < size; ++from) {
      body += fmt::format("<host id='h{}' speed='1f'/>", from);
      for (std::size_t to = 0; to < size; ++to) {
        if (to == from || (to != (from + 1) % size && pick(random, 0, 4) > 0)) continue;
        const std::string link = fmt::format("l{}{}", from, to);
        paths[from][to].assign(pick(random, 0, 3) == 0 ? 2 : 1, link);
        body +=
            fmt::format("<link id='{}' bandwidth='1Bps'/><route src='h{}' dst='h{}' symmetrical='NO'>", link, from, to);
        for (const std::string& name : paths[from][to]) body += fmt::format("<link_ctn id='{}'/>", name);
        body += "</route>";
      }
    }
    for (std::size_t via = 0; via < size; ++via) {
      for (std::size_t pair = 0; pair < size * size; ++pair) {
        Names first = paths[pair / size][via];
        const Names second = paths[via][pair % size];
        Names& best = paths[pair / size][pair % size];
        if (first.empty() || second.empty() || (!best.empty() && first.size() + second.size() >= best.size())) continue;
        first.insert(first.end(), second.begin(), second.end());
        best = first;
      }
    }
    const auto platform = xml_platform(body + "</zone>");
    for (std::size_t pair = 0; pair < size * size; ++pair) {
      const auto [from, to] = std::pair(pair / size, pair % size);
      ASSERT_EQ(route_names(*platform, fmt::format("h{}", from), fmt::format("h{}", to)),
                from == to ? Names{"loopback"} : paths[from][to]);
    }
  }
}

std::string declared(const std::string& tag, const std::string& attributes, const std::string& link) {
  return fmt::format("<link id='{2}' bandwidth='1GBps'/><{0} {1}><link_ctn id='{2}'/></{0}>", tag, attributes, link);
}

TEST(Routing, DijkstraZonesPreferTheMemberThatRoutesNameFirst) {
  const std::string members = "<host id='a' speed='1f'/><host id='b' speed='1f'/><router id='x'/><router id='y'/>";
  const std::string routes = declared("route", "src='a' dst='y'", "ay") + declared("route", "src='a' dst='x'", "ax") +
                             declared("route", "src='x' dst='b'", "xb") + declared("route", "src='y' dst='b'", "yb");
  const auto routed = [&](const char* routing) {
    return route_names(*xml_platform(fmt::format("<zone id='z' routing='{}'>{}{}</zone>", routing, members, routes)),
                       "a", "b");
  };
  EXPECT_THAT(routed("Dijkstra"), ElementsAre("ay", "yb"));
  EXPECT_THAT(routed("Floyd"), ElementsAre("ax", "xb"));
  EXPECT_THAT([&] { routed("Full"); }, refuses_with("no route from 'a' to 'b'"));
}

TEST(Routing, NestedZonesJoinThroughTheirGatewaysUnlessBypassed) {
  const std::string zones =
      "<zone id='all' routing='Floyd'>" + cluster_tag(2) + "<zone id='middle' routing='Full'><router id='in'/>" +
      "<router id='out'/>" + declared("route", "src='in' dst='out'", "through") + "</zone>" +
      "<AS id='far' routing='Cluster'><router id='gate'/><backbone id='bb' bandwidth='1GBps' latency='0'/>"
      "<cabinet id='k' prefix='k' suffix='.x' radical='1,3' speed='1f' bw='1GBps' lat='0'/></AS>" +
      declared("zoneRoute", "src='c' dst='middle' gw_src='nc_router' gw_dst='in'", "west") +
      declared("ASroute", "src='middle' dst='far' gw_src='out' gw_dst='gate'", "east");
  const auto plain = xml_platform(zones + "</zone>");
  EXPECT_THAT(route_names(*plain, "n1", "k3.x"),
              ElementsAre("n1 -> c/switch", "west", "through", "east", "bb", "link_k3.x_DOWN"));
  EXPECT_THAT(route_names(*plain, "k1.x", "n0"),
              ElementsAre("link_k1.x_UP", "bb", "east", "through", "west", "c/switch -> n0"));

  const auto bypassed = xml_platform(
      zones + declared("bypassZoneRoute", "src='c' dst='far' gw_src='nc_router' gw_dst='gate'", "express") +
      declared("bypassRoute", "src='n0' dst='k1.x'", "private") + "</zone>");
  EXPECT_THAT(route_names(*bypassed, "n1", "k3.x"), ElementsAre("n1 -> c/switch", "express", "bb", "link_k3.x_DOWN"));
  EXPECT_THAT(route_names(*bypassed, "n0", "k1.x"), ElementsAre("private"));
  EXPECT_EQ(route_names(*bypassed, "k1.x", "n0"), route_names(*plain, "k1.x", "n0"));
}

TEST(Routing, ASymmetricalRouteSwapsDirections) {
  const auto platform = xml_platform(
      "<zone id='z' routing='Full'><host id='a' speed='1f'/><host id='b' speed='1f'/>"
      "<link id='x' bandwidth='1Bps' sharing_policy='FULLDUPLEX'/><link id='y' bandwidth='1Bps' "
      "sharing_policy='FATPIPE'/>"
      "<route src='a' dst='b'><link_ctn id='x' direction='UP'/><link_ctn id='y'/></route></zone>");
  EXPECT_THAT(route_names(*platform, "a", "b"), ElementsAre("x_UP", "y"));
  EXPECT_THAT(route_names(*platform, "b", "a"), ElementsAre("y", "x_DOWN"));
  EXPECT_EQ(platform->link(route_links(*platform, 0, 1)[1]).sharing, Sharing::fatpipe);
}

}  // namespace
}  // namespace tutti::testing
