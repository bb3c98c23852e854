#include <nlohmann/json.hpp>

#include "platform/fixtures.hpp"
#include "platform/limits.hpp"
#include "platform/machine.hpp"

namespace tutti::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr std::string_view small_machine = R"(version = 1
[node]
cores = 4
reduce_bandwidth = "4 GB/s"
[memory]
bandwidth = "20 GB/s"
latency = "100 ns"
[adapter]
bandwidth = "80 Gb/s"
rank_bandwidth = "5 GB/s"
latency = "1 us"
[messages]
eager_limit = "1KiB"
send_overhead = "2 us"
eager_copy_bandwidth = "1 GB/s"
)";

Machine small_machine_with(const std::string& more) {
  return read_machine(std::string(small_machine) + more, "m.toml");
}

TEST(Machine, GivesThePhysicalModel) {
  const auto platform = make_platform(small_machine_with(""), 3);
  const CostModel& model = platform->model;
  EXPECT_EQ(model.calls.eager_below, 1025);
  EXPECT_EQ(model.calls.buffered_below, 1025);
  EXPECT_DOUBLE_EQ(model.calls.send_overhead.at(0), 2e-6);
  EXPECT_DOUBLE_EQ(model.calls.isend_overhead.at(1024), 3.024e-6);
  EXPECT_DOUBLE_EQ(model.calls.send_overhead.at(1025), 2e-6);
  EXPECT_DOUBLE_EQ(model.memory.reduce_seconds_per_byte, 0.25e-9);
  EXPECT_EQ(model.memory.copy_seconds_per_byte, 0);
  EXPECT_EQ(model.rank_network_bandwidth, 5e9);
  EXPECT_THAT(route_names(*platform, "node0", "node2"), ElementsAre("node0 -> switch", "switch -> node2"));
  EXPECT_EQ(platform->link(route_links(*platform, 0, 2)[0]).bandwidth, 10e9);
  const Link memory = platform->link(route_links(*platform, 1, 1).at(0));
  EXPECT_EQ(memory.bandwidth, 20e9);
  EXPECT_EQ(memory.sharing, Sharing::shared);
}

TEST(Machine, ATorusHasAdaptersAndAFixedSize) {
  const Machine torus = small_machine_with("[network]\ntopology = 'Torus'\ndimensions = [3, 2]\nbandwidth = '1GBps'");
  EXPECT_EQ(torus.node.count, 6);
  EXPECT_THAT(route_names(*make_platform(torus, 1), "node0", "node2"),
              ElementsAre("node0 -> router0", "router0 -> router2", "router2 -> node2"));
}

TEST(Machine, AHierarchyWidensByItsGrowthOnEachLevel) {
  Machine machine = small_machine_with("");
  machine.network = {.topology = TopologyKind::hierarchy, .bandwidth = 2e9, .growth = 3};
  const auto platform = make_platform(read_machine(machine_toml(machine), "written"), 21);
  EXPECT_THAT(route_names(*platform, "node0", "node3"), ElementsAre("node0 -> group1.0", "group1.0 -> node3"));
  EXPECT_THAT(route_names(*platform, "node5", "node20"),
              ElementsAre("node5 -> group1.1", "group1.1 -> group2.0", "group2.0 -> group3.0", "group3.0 -> group2.1",
                          "group2.1 -> group1.5", "group1.5 -> node20"));
  std::vector<BytesPerSecond> bandwidths;
  for (const LinkId link : route_links(*platform, 5, 20)) bandwidths.push_back(platform->link(link).bandwidth);
  EXPECT_THAT(bandwidths, ElementsAre(10e9, 2e9, 6e9, 6e9, 2e9, 10e9));
}

TEST(Machine, ACalibratedOneTellsItsErrorAndItsRange) {
  Machine machine = small_machine_with("");
  const auto note = [&](const CallExtent& call) {
    return accuracy_note(make_platform(read_machine(machine_toml(machine), "written"), 1)->calibration, call);
  };
  EXPECT_EQ(note({1000, 4, GiB}), "");
  machine.calibration = {{8, 1, MiB}, 30, 0.07, 0.25};
  EXPECT_EQ(note({64, 1, 8 * MiB}),
            "accuracy: median error 7%, and 90% within 25%, on 30 calls that the calibration kept back\n");
  EXPECT_THAT(note({65, 1, 8}), HasSubstr("65 nodes (measured: up to 8)"));
  EXPECT_THAT(note({2, 2, 8}), HasSubstr("2 ranks per node (measured: up to 1)"));
  EXPECT_THAT(note({2, 1, GiB}), HasSubstr("1.00 GiB (measured: up to 1.00 MiB)"));
  machine.calibration.held_out_calls = 0;
  EXPECT_THAT(note({2, 1, 8}), HasSubstr("accuracy: unknown"));
}

TEST(Machine, AFileThatTheFirstReleaseWroteStillLoads) {
  const Cluster cluster = load_cluster({.ranks = 8, .platform = source_path("tests/platform/version1.toml")});
  const CostModel& model = cluster.platform->model;
  EXPECT_EQ(model.calls.eager_below, 48 * KiB + 1);
  EXPECT_DOUBLE_EQ(model.rank_network_bandwidth, 12.2054e6);
  EXPECT_TRUE(model.rendezvous_half_duplex);
  EXPECT_EQ(model.memory.first_touch_seconds_per_byte, 0);
}

TEST(Machine, GrowingLeavesRoutesAsTheyWere) {
  for (const EmbeddedFile& file : built_in_machines()) {
    const Machine machine = read_machine(file.text, "built-in");
    for (const HostId nodes : {1, 2, 33, 700, 1025}) {
      const std::string last = "node" + std::to_string(nodes - 1);
      EXPECT_EQ(route_names(*make_platform(machine, nodes), "node0", last),
                route_names(*make_platform(machine, 5000), "node0", last))
          << file.name;
    }
  }
}

TEST(Machine, IsReadBackAsWritten) {
  for (const EmbeddedFile& file : built_in_machines()) {
    Machine machine = read_machine(file.text, "built-in");
    machine.description += " \"quoted\" \\ \n[node]";
    const Machine again = read_machine(machine_toml(machine), "written");
    EXPECT_EQ(machine_toml(again), machine_toml(machine));
    EXPECT_EQ(again.description, machine.description);
    EXPECT_EQ(again.network.down, machine.network.down);
    EXPECT_EQ(again.network.group_cables, machine.network.group_cables);
    EXPECT_EQ(again.messages.eager_limit, machine.messages.eager_limit);
    EXPECT_DOUBLE_EQ(again.adapter.bandwidth, machine.adapter.bandwidth);
    EXPECT_DOUBLE_EQ(again.messages.send_overhead, machine.messages.send_overhead);
  }
}

TEST(Machine, RefusesWithTheLineAndTheCause) {
  const std::string tree = "[network]\ntopology = 'fat-tree'\nbandwidth = '1GBps'\ndown = [4, 4]\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"recieve_overhead = '1us'", "m.toml:16: unknown key 'messages.recieve_overhead'; did you mean"},
      {"receive_overhead = 1", "m.toml:16: messages.receive_overhead: '1' is not a time"},
      {"receive_overhead = 1 us", "goes in quotes"},
      {"[network]\ntopology = 'hypercube'", "m.toml:17: network.topology: unknown topology"},
      {"inline_limit = 64", "m.toml:16: the key 'messages.inline_limit' needs 'version = 2'"},
      {"[network]\ndown = [4]", "key for this topology"},
      {tree, "m.toml:16: the key 'network.up' is missing"},
      {tree + "up = [2]", "m.toml:20: 'up' needs one entry for each"},
      {"[network]\ntopology = 'torus'\nbandwidth = '1GBps'\ndimensions = [4000, 4000]", "too many hosts"}};
  for (const auto& refusal : cases)
    EXPECT_THAT([&] { small_machine_with(refusal.first); }, refuses_with(refusal.second));
  EXPECT_THAT([] { read_machine("version = 3", "m.toml"); }, refuses_with("reads platforms of versions 1 to 2"));
  EXPECT_THAT([] { read_machine("", "m.toml"); }, refuses_with("version = 2"));
}

TEST(Machine, SurvivesTheDeepestKeys) {
  const auto with_deep_key = [](Bytes length) {
    std::string key;
    while (std::ssize(key) < length) key += "a.";
    return [key] { small_machine_with(key + "a = 1"); };
  };
  EXPECT_THAT(with_deep_key(largest_machine_file - KiB), refuses_with("unknown key"));
  EXPECT_THAT(with_deep_key(MiB), refuses_with("limit of 32KiB"));
}

class PlacementTest : public ::testing::Test {
 protected:
  Placement listed(const std::string& hostfile, Rank ranks = 0) {
    return load_cluster({.ranks = ranks, .hostfile = folder.write("hosts", hostfile), .platform = three_hosts})
        .placement;
  }

  TemporaryFolder folder;
  std::string three_hosts = folder.write("three", platform_xml(cluster_tag(3, "core='2'")));
};

TEST_F(PlacementTest, FillsHostsInBlocksAndWrapsRound) {
  EXPECT_THAT(load_cluster({.ranks = 5, .platform = three_hosts}).placement, ElementsAre(0, 0, 1, 1, 2));
  EXPECT_THAT(load_cluster({.ranks = 4, .ranks_per_node = 3, .platform = three_hosts}).placement,
              ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(load_cluster({.platform = three_hosts}).placement, ElementsAre(0, 1, 2));
  const Cluster crowded = load_cluster({.ranks = 9, .platform = three_hosts});
  EXPECT_THAT(crowded.placement, ElementsAre(0, 0, 1, 1, 2, 2, 0, 0, 1));
  EXPECT_THAT(crowded.notes, ElementsAre(HasSubstr("9 ranks on 6 cores")));
  EXPECT_THAT([&] { load_cluster({.ranks = 4, .ranks_per_node = 1, .platform = three_hosts}); },
              refuses_with("need 4 hosts"));
}

TEST_F(PlacementTest, ReadsHostfilesAsPeopleWriteThem) {
  for (const char* text :
       {"n2\nn2\nn0", "n2:2\nn0\n", "\xEF\xBB\xBF# two hosts\r\n\r\n n2 : 2 # here\r\nn0\t\r\n", "n2:2\rn0\r",
        "n2 slots=2\nn1 slots=0\nn0 Slots = 1 max_slots=8", "n2 max-slots=2\nn0 cpu=1", "n2 2 n0 1",
        "n2 2 q@n2 UNDEFINED\nn0 1 q@n0 0,0:0,1", "n2:2 ifhn=n2-ib\nn0 binding=core", "n[2,0] 2,1",
        "n2.site\nN2\nme@n0", "rank 2=n0 slot=0\nrank 0=n2 slot=0:0-3\nrank 1=n2 slot=1",
        "SLURM_TASKS_PER_NODE=2(x1),1\nSLURM_JOB_NODELIST=n[2,0]", "n2\nn0 slots=1", "n2*2\nn0", "n2:2,n0"}) {
    EXPECT_THAT(listed(text), ElementsAre(2, 2, 0)) << text;
  }
  EXPECT_THAT(listed("n2\nn0", 5), ElementsAre(2, 0, 2, 0, 2));
  EXPECT_THAT(listed("n1:4\nn0", 2), ElementsAre(1, 1));
}

TEST_F(PlacementTest, RefusesBadHostfiles) {
  const std::vector<std::pair<std::string, std::string>> cases = {{"n0\r\nn3", "hosts:2: unknown host 'n3'"},
                                                                  {"n0 n1", "one host a line"},
                                                                  {"n0:", "one host a line"},
                                                                  {":", "one host a line"},
                                                                  {"n0:two", "not a whole number"},
                                                                  {"n0 slots", "one host a line"},
                                                                  {"n[0-2] 1,2", "3 hosts, but tasks for 2"},
                                                                  {"rank 1=n0 slot=0", "but 0 has none"},
                                                                  {"# nothing", "lists no host"},
                                                                  {"n0:16777216\nn1", "too many slots"}};
  for (const auto& refusal : cases) EXPECT_THAT([&] { listed(refusal.first); }, refuses_with(refusal.second));
  EXPECT_THAT([] { load_cluster({.ranks_per_node = 2, .hostfile = "nodelist:a:3"}); }, refuses_with("give only one"));
}

TEST_F(PlacementTest, ASitesNamesTakeTheBuiltInHostsInTurn) {
  for (const char* text : {"elm7.site\nelm2\nelm7", "node100\nnode099\nnode100"}) {
    const Cluster cluster = load_cluster({.hostfile = folder.write("hosts", text)});
    EXPECT_THAT(cluster.placement, ElementsAre(0, 1, 0));
    EXPECT_THAT(cluster.notes, ElementsAre(HasSubstr("is node0 and")));
  }
}

TEST_F(PlacementTest, TheBuiltInClusterGrowsWithTheJob) {
  const Cluster million = load_cluster({.ranks = 1 << 20});
  EXPECT_EQ(million.platform->host_count(), 1 << 16);
  EXPECT_EQ(million.platform->host_name(million.placement.back()), "node65535");
  EXPECT_EQ(route_links(*million.platform, 0, 65535).size(), 6);
  const Cluster wide = load_cluster({.ranks = 100, .ranks_per_node = 48});
  EXPECT_EQ(wide.platform->host_count(), 3);
  EXPECT_EQ(wide.platform->host(0).cores, 48);
  EXPECT_THAT(wide.notes, IsEmpty());
  EXPECT_EQ(load_cluster({.hostfile = folder.write("hosts", "node7\nnode4000")}).platform->host_count(), 4001);
  EXPECT_THAT([&] { load_cluster({.hostfile = folder.write("hosts", "node1\nn7")}); },
              refuses_with("node0, node1 and so on"));
  EXPECT_THAT([] { load_cluster({.ranks = most_ranks + 1}); }, refuses_with("too many ranks"));
  EXPECT_THAT([] { load_cluster({.ranks = most_ranks, .ranks_per_node = 1}); }, refuses_with("too many hosts"));
  EXPECT_THAT([] { load_cluster({}); }, refuses_with("-np"));
}

TEST(PlatformCommand, SummarisesAndShowsRoutes) {
  const std::string file = source_path("platforms/fat-tree-1024.xml");
  const auto summary = nlohmann::json::parse(run_tutti({"platform", file, "--json"}).out);
  EXPECT_EQ(summary["hosts"], 1024);
  EXPECT_EQ(summary["cores"], 16384);
  EXPECT_EQ(summary["links"], 2 * (1024 + 32 * 16) + 1024);
  const auto route = nlohmann::json::parse(run_tutti({"platform", "--route", "n0", "n1023", file, "--json"}).out);
  EXPECT_EQ(route["route"].size(), 4);
  EXPECT_DOUBLE_EQ(route["latency"].get<double>(), 2e-6);
  EXPECT_THAT(run_tutti({"platform", "dragonfly", "--route", "node0", "node9000"}).out, HasSubstr("-> node9000"));
}

TEST(PlatformCommand, TakesSmpirunsSpellings) {
  const TemporaryFolder folder;
  const std::string hosts = folder.write("hosts", "node5");
  const Outcome outcome =
      run_tutti({"platform", "-platform", "ethernet", "-n", "3", "-machinefile", hosts, "--cfg=smpi/tmpdir:/x"});
  EXPECT_THAT(outcome.out, HasSubstr("6 hosts"));
  EXPECT_THAT(outcome.err, HasSubstr("no use for it: smpi/tmpdir"));
}

TEST(PlatformCommand, BadInputExitsWithTwo) {
  for (const Names& words :
       {Names{"platform", "absent.xml"}, Names{"platform", "infinibad"}, Names{"platform", "-np", "0"},
        Names{"platform", "-np", "99999999999"}, Names{"platform", "stampede", "--route", "node0", "x"}}) {
    const Outcome outcome = run_tutti(words);
    EXPECT_EQ(outcome.status, 2) << outcome.err;
    EXPECT_EQ(outcome.out, "");
  }
}

}  // namespace
}  // namespace tutti::testing
