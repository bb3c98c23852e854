#include "platform/fabric/fabric.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>
#include <random>

#include "platform/fixtures.hpp"
#include "platform/host_list.hpp"
#include "support/files.hpp"

namespace tutti::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(HostList, ExpandsAsSlurmDoes) {
  EXPECT_THAT(expand_host_list("a[09-11,5],b7 c-1.x"), ElementsAre("a09", "a10", "a11", "a5", "b7", "c-1.x"));
  EXPECT_THAT(expand_host_list("r[1-2]n[9-10]s"), ElementsAre("r1n9s", "r1n10s", "r2n9s", "r2n10s"));
  EXPECT_THAT(expand_task_counts("8(x3),4"), ElementsAre(8, 8, 8, 4));
  for (const char* list : {"a[3-1]", "a[1", "a]", "a[]", "a[x]", "a[1-2-3]", "a[[1]]", "a;b"}) {
    EXPECT_THAT([&] { expand_host_list(list); }, refuses_with("cannot read")) << list;
  }
  for (const char* list : {"a[0-999999999999]", "a[1-999]b[1-999]"}) {
    EXPECT_THAT([&] { expand_host_list(list); }, refuses_with("the limit is 262144"));
  }
}

class FabricTest : public ::testing::Test {
 protected:
  Cluster loaded(const std::string& text, std::vector<std::string> overrides = {}) {
    return load_cluster({.platform = folder.write("site", text), .overrides = std::move(overrides)});
  }

  static std::string seed(const std::string& name) {
    return read_text_file(source_path("tests/fuzz/seeds/" + name), "");
  }

  static std::vector<double> gigabits(const Cluster& cluster, const std::string& from, const std::string& to) {
    const Platform& platform = *cluster.platform;
    std::vector<double> rates;
    for (const LinkId link : route_links(platform, host_named(platform, from), host_named(platform, to))) {
      rates.push_back(platform.link(link).bandwidth * 8 / 1e9);
    }
    return rates;
  }

  TemporaryFolder folder;
};

TEST_F(FabricTest, ASlurmTreeIsTheSameHoweverItIsWritten) {
  for (const char* text : {
           "SwitchName=top Switches=s[1-2]\nSwitchName=s1 Nodes=a[1-8]\nSwitchName=s2 Nodes=b1,b2 LinkSpeed=9\n",
           "# site\r\n\r\nswitchname = s1\tNODES = \"a[1-4], \\\r\n  a[5-8]\" # leaf\r\nNodes=b[1-2] SwitchName=s2\r\n"
           "SwitchName=top Switches=s1,s2,s1",
           "SwitchName=s1 Level=0 LinkSpeed=1 Nodes=a[1-8]\nSwitchName=s2 Level=0 LinkSpeed=1 Nodes=b[1-2]\n"
           "SwitchName=top Level=1 LinkSpeed=1 Nodes=a[1-8],b[1-2] Switches=s[1-2]\n",
           "- topology: other\n  flat: true\n- tree:\n    switches:\n    - {switch: top, children: 's[1-2]'}\n"
           "    - nodes: a[1-8]\n      switch: s1\n    - switch: s2\n      nodes: [b1, b2]\n"
           "  cluster_default: True\n  topology: real\n",
           "%YAML 1.1\n--- !!seq\n- !!map\n  !!str topology: !!str t\n  block: {}\n  flat: false\n  tree:\n    "
           "switches:\n"
           "    - {switch: top, children: 's[1-2]', nodes: ''}\n    - {switch: s1, nodes: 'a[1-8]'}\n"
           "    - {switch: s2, nodes: 'b[1-2]'}\n",
       }) {
    const Cluster cluster = loaded(text);
    EXPECT_EQ(cluster.platform->host_count(), 10) << text;
    EXPECT_EQ(cluster.switches, 3);
    EXPECT_THAT(route_names(*cluster.platform, "a8", "b1"),
                ElementsAre("a8 -> s1", "s1 -> top", "top -> s2", "s2 -> b1"));
    EXPECT_THAT(gigabits(cluster, "a8", "b1"), ElementsAre(100, 400, 100, 100));
    EXPECT_THAT(cluster.notes, Contains(HasSubstr("adapter.bandwidth = 12.5 GB/s")));
  }
}

TEST_F(FabricTest, IncludedFilesLieBesideTheirIncluderAndNameTheirOwnLines) {
  folder.write("leaves.conf", "SwitchName=ib:s1 Nodes=a[1-8]\nINCLUDE " + folder.path("more") + " # new\n");
  folder.write("more", "SwitchName=ib:s2 Nodes=b1\n");
  const Cluster cluster = loaded("Include leaves.conf\nSwitchName=top Switches=ib:s[1-2]\n");
  EXPECT_THAT(route_names(*cluster.platform, "a8", "b1"),
              ElementsAre("a8 -> ib:s1", "ib:s1 -> top", "top -> ib:s2", "ib:s2 -> b1"));
  for (const auto& refusal : {std::pair("\nSwitchName=x Switches=y", "more:2: unknown switch 'y'"),
                              std::pair("Include ./leaves.conf", "included twice"),
                              std::pair("Include absent", "more:1: cannot read"), std::pair("Include %c.conf", "%c")}) {
    folder.write("more", refusal.first);
    EXPECT_THAT([&] { loaded("Include leaves.conf"); }, refuses_with(refusal.second));
  }
}

TEST_F(FabricTest, SpinesShareTheLoadAndIslandsAreNamed) {
  const Cluster cluster = loaded(seed("slurm-conf/spines.conf"));
  std::map<std::string, int> uses;
  for (int host = 9; host <= 16; ++host)
    ++uses[route_names(*cluster.platform, "cn01", fmt::format("cn{:02}", host))[1]];
  EXPECT_EQ(uses, (std::map<std::string, int>{{"leaf0 -> spine0", 4}, {"leaf0 -> spine1", 4}}));
  EXPECT_THAT(gigabits(cluster, "cn01", "cn09"), ElementsAre(100, 200, 200, 100));
  EXPECT_THAT(cluster.notes, Contains(HasSubstr("viz1 and viz2 cannot reach")));
  EXPECT_THAT([&] { gigabits(cluster, "cn01", "viz1"); }, refuses_with("no switches lead from 'cn01' to 'viz1'"));
}

TEST_F(FabricTest, BlocksPairUpAndRingsAndTorusesWrapRound) {
  const Cluster blocks = loaded(seed("slurm-conf/blocks.conf"));
  for (const auto& [host, links] : {std::pair("g2", 2), std::pair("g3", 4), std::pair("g5", 6)}) {
    EXPECT_EQ(gigabits(blocks, "g1", host).size(), links);
  }
  const std::string shapes = seed("slurm-yaml/shapes.yaml");
  const Cluster ring = loaded(shapes, {"network.name=loop"});
  EXPECT_EQ(gigabits(ring, "r1", "r6").size(), 3);
  EXPECT_EQ(gigabits(ring, "r1", "r4").size(), 5);
  const Cluster torus = loaded(shapes, {"network.name=cube"});
  EXPECT_EQ(gigabits(torus, "t00", "t03").size(), 3);
  EXPECT_EQ(gigabits(torus, "t00", "t14").size(), 6);
  EXPECT_TRUE(
      load_cluster({.ranks = 99, .platform = folder.write("flat", shapes), .overrides = {"network.name=any"}}).grows);
  EXPECT_THAT([&] { loaded(shapes, {"network.name=cub"}); }, refuses_with("unknown topology 'cub'"));
}

TEST_F(FabricTest, InfiniBandGivesHostsCablesAndRates) {
  for (const char* name : {"ibnetdiscover/records.txt", "ibnetdiscover/ports.txt"}) {
    const Cluster cluster = loaded(seed(name));
    const Cabling& cabling = cluster.fabric->cabling();
    ASSERT_EQ(cabling.hosts.size(), 4) << name;
    EXPECT_THAT(std::span(cabling.hosts).first(3), ElementsAre("cn2", "cn3", "cn10"));
    EXPECT_THAT(cluster.notes, Contains(HasSubstr("names no host")));
    EXPECT_EQ(cluster.switches, 2);
    EXPECT_EQ(cabling.trunks.size(), 2);
    EXPECT_THAT(gigabits(cluster, "cn2", "cn10"), ElementsAre(200, 400));
    EXPECT_THAT(gigabits(cluster, "cn2", "cn3"), ElementsAre(200, 400, 32));
    EXPECT_EQ(route_names(*cluster.platform, "cn2", "cn3").back(), "right -> cn3");
    EXPECT_EQ(std::ranges::count(cluster.assumed, "adapter.bandwidth", &Setting::key), 0);
  }
  const Cluster simulated = loaded(seed("ibnetdiscover/ibsim.txt"));
  EXPECT_THAT(route_names(*simulated.platform, "Hca1", "Hca2"), ElementsAre("Hca1 -> Switch1", "Switch1 -> Hca2"));
}

TEST_F(FabricTest, RefusesWithTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"SwitchName=a Nodes=n1\nSwitchName=b Switches=c", "site:2: unknown switch 'c'"},
      {"SwitchName=a Nodes=n1\n\nSwitchName=a Nodes=n2", "site:3: 'a' is defined twice"},
      {"SwitchName=a Nodes=n1 Switches=b\nSwitchName=b Switches=a", "form a loop"},
      {"SwitchName=a Node=n1", "site:1: unknown key 'node'"},
      {"SwitchName=a\nNodes=n1", "site:2: the line has no SwitchName"},
      {"SwitchName=a", "names no nodes"},
      {"BlockName=a Nodes=n1\nBlockSizes=4,12", "site:2: each block size"},
      {"- topology: t\n  tree:\n    switches:\n    - switch: a\n      node: n1", "site:5: unknown key 'node'"},
      {"- topology: t\n  tree: [", "not valid YAML"},
      {"- topology: t\n  mesh: 1", "site:1: the topology needs one of"},
      {"Switch 8 \"S-1\"\n[1] \"H-", "site:2: '[1] \"H-' names no device"},
      {"Switch 8 \"S-1\"\n", "no host is cabled"}};
  for (const auto& refusal : cases) EXPECT_THAT([&] { loaded(refusal.first); }, refuses_with(refusal.second));
}

// Against Floyd and Warshall's distances.
TEST(Fabric, RoutesAreShortestPaths) {
  constexpr int size = 9;
  std::mt19937 random(3);
  const auto any_below = [&](int count) { return static_cast<int>(random() % to_size(count)); };
  for (int trial = 0; trial < 30; ++trial) {
    Cabling cabling{.hosts = Names(size), .switches = Names(size)};
    std::vector hops(2 * size, std::vector(2 * size, 99));  // hosts, then switches
    const auto join = [&](int a, int b) { hops[to_size(a)][to_size(b)] = hops[to_size(b)][to_size(a)] = 1; };
    for (int i = 1; i < 2 * size; ++i) {
      const int from = i < size ? i : 1 + any_below(size - 1);
      const int to = any_below(from);
      cabling.trunks.push_back({from, to});
      join(size + from, size + to);
    }
    for (int i = 0; i < size + 4; ++i) {
      cabling.adapters.push_back({i % size, any_below(size)});
      join(i % size, size + cabling.adapters.back().leaf);
    }
    for (std::size_t via = size; via < hops.size(); ++via) {
      for (auto& row : hops) {
        for (std::size_t to = 0; to < hops.size(); ++to) row[to] = std::min(row[to], row[via] + hops[via][to]);
      }
    }
    const Fabric fabric(cabling);
    for (int pair = 0; pair < size * size; ++pair) {
      std::vector<LinkId> links;
      fabric.write_route(pair / size, pair % size, {links, 0, true, RouteWriter::absent, RouteWriter::absent});
      EXPECT_EQ(links.size(), hops[to_size(pair / size)][to_size(pair % size)]);
      Vertex here = pair / size;
      for (const LinkId link : links) {
        const Cable cable = fabric.cable(link / 2);
        EXPECT_EQ(std::exchange(here, link % 2 == 0 ? cable.to : cable.from), link % 2 == 0 ? cable.from : cable.to);
      }
      EXPECT_EQ(here, pair % size);
    }
  }
}

TEST_F(FabricTest, ANodeListGivesTheRealPlacement) {
  const std::string site = folder.write("site", seed("slurm-conf/spines.conf"));
  const auto placed = [&](const std::string& hosts, Rank ranks, Rank per_node) {
    return load_cluster({.ranks = ranks, .ranks_per_node = per_node, .hostfile = hosts, .platform = site});
  };
  EXPECT_THAT(placed("nodelist:cn[08-09],cn01", 0, 0).placement, ElementsAre(7, 8, 0));
  EXPECT_THAT(placed("nodelist:cn[08-09]", 5, 0).placement, ElementsAre(7, 7, 7, 8, 8));
  EXPECT_THAT(placed("nodelist:cn[08-09]", 0, 2).placement, ElementsAre(7, 7, 8, 8));
  EXPECT_THAT(placed(folder.write("pbs", "CN16.hpc.example\ncn02.hpc.example"), 0, 0).placement, ElementsAre(15, 1));
  EXPECT_EQ(placed("nodelist:cn01 128", 0, 0).platform->host(0).cores, 128);
  EXPECT_THAT([&] { placed("nodelist:cn[16-17]", 0, 0); }, refuses_with("unknown host 'cn17'"));
  EXPECT_THAT([&] { placed("nodelist:cn[01-02]", 5, 2); }, refuses_with("cannot hold 5 ranks"));
}

TEST_F(FabricTest, TheCommandReportsWhatIsAssumedAndWritesAPlatform) {
  const std::string site = folder.write("site", seed("slurm-conf/spines.conf"));
  const auto summary = nlohmann::json::parse(run_tutti({"platform", site, "--json", "--set", "node.cores=4"}).out);
  EXPECT_EQ(summary["hosts"], 18);
  EXPECT_EQ(summary["switches"], 5);
  EXPECT_EQ(summary["cores"], 72);
  EXPECT_EQ(summary["assumed"]["adapter.latency"], "500 ns");
  EXPECT_FALSE(summary["assumed"].contains("node.cores"));

  std::string toml = run_tutti({"platform", site, "--source"}).out;
  toml.replace(toml.find(site), site.size(), "site");
  const Cluster cluster =
      load_cluster({.platform = folder.write("mine.toml", toml), .overrides = {"network.bandwidth=50Gbps"}});
  EXPECT_THAT(gigabits(cluster, "cn01", "cn09"), ElementsAre(100, 100, 100, 100));
  EXPECT_TRUE(cluster.assumed.empty());
}

}  // namespace
}  // namespace tutti::testing
