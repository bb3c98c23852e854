#include "platform/fixtures.hpp"

namespace tutti::testing {
namespace {

std::string bench_json(const Names& options) {
  Names words = {"bench", "allreduce", "-np", "40", "--ppn", "4", "--bytes", "8,1MiB", "--algorithm", "ring", "--json"};
  words.insert(words.end(), options.begin(), options.end());
  const Outcome outcome = run_tutti(words);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.out;
}

TEST(Overrides, GiveWhatAnEditedFileGives) {
  std::string text = platform_text("infiniband");
  text.replace(text.find("500 ns"), 6, "2 us");
  text.replace(text.find("[32, 32]"), 8, "[4, 2]");
  const TemporaryFolder folder;
  const std::string edited = bench_json({"--platform", folder.write("edited.toml", text)});
  EXPECT_NE(edited, bench_json({}));
  EXPECT_EQ(edited, bench_json({"--set", "adapter.latency=9us", "--set", " Adapter.Latency = 2 us", "--set",
                                "network.down=[4, 2]"}));
}

TEST(Overrides, ChangeTheTopology) {
  const Cluster cluster =
      load_cluster({.ranks = 4, .overrides = {"network.dimensions=[3,5]", "network.topology=torus"}});
  EXPECT_EQ(cluster.platform->host_count(), 15);
}

TEST(Overrides, ScaleEveryLinkOfAnyPlatform) {
  const TemporaryFolder folder;
  for (const std::string& name : {std::string("dragonfly"), folder.write("p.xml", platform_xml(cluster_tag(4)))}) {
    const Cluster plain = load_cluster({.ranks = 4, .ranks_per_node = 1, .platform = name});
    const Cluster changed = load_cluster({.ranks = 4,
                                          .ranks_per_node = 1,
                                          .platform = name,
                                          .overrides = {"scale.bandwidth=2"},
                                          .scale = {.latency = 0.5, .bandwidth = 4}});
    ASSERT_EQ(changed.platform->link_count(), plain.platform->link_count());
    for (LinkId link = 0; link < plain.platform->link_count(); ++link) {
      EXPECT_EQ(changed.platform->link(link).latency, plain.platform->link(link).latency / 2);
      EXPECT_EQ(changed.platform->link(link).bandwidth, plain.platform->link(link).bandwidth * 8);
    }
    EXPECT_EQ(changed.platform->model.rank_network_bandwidth, plain.platform->model.rank_network_bandwidth * 8);
    EXPECT_EQ(route_links(*changed.platform, 0, 3), route_links(*plain.platform, 0, 3));
  }
}

TEST(Overrides, AreRefusedByName) {
  const auto setting = [](const std::string& text, const std::string& platform = "") {
    return [=] { load_cluster({.ranks = 4, .platform = platform, .overrides = {text}}); };
  };
  EXPECT_THAT(setting("adapter.latenzy=2us"), refuses_with("did you mean 'adapter.latency'"));
  EXPECT_THAT(setting("adapter.latency=2"), refuses_with("--set: adapter.latency: "));
  EXPECT_THAT(setting("adapter.latency"), refuses_with("KEY=VALUE"));
  EXPECT_THAT(setting("latency=2us"), refuses_with("TABLE.KEY"));
  EXPECT_THAT(setting("version.x=2"), refuses_with("TABLE.KEY"));
  EXPECT_THAT(setting("scale.bandwidth=0"), refuses_with("must be from"));
  const TemporaryFolder folder;
  EXPECT_THAT(setting("adapter.latency=2us", folder.write("p.xml", platform_xml(cluster_tag(4)))),
              refuses_with("is a SimGrid platform"));
}

TEST(MapByNode, TakesHostsInTurnWhileTheyHaveSlots) {
  EXPECT_EQ(load_cluster({.ranks = 10, .ranks_per_node = 4, .map_by = MapBy::node}).placement,
            Placement({0, 1, 2, 0, 1, 2, 0, 1, 2, 0}));
  const TemporaryFolder folder;
  const std::string hostfile = folder.write("hosts", "node2:3\nnode0\nnode1:2\n");
  EXPECT_EQ(load_cluster({.hostfile = hostfile, .map_by = MapBy::node}).placement, Placement({2, 0, 1, 2, 1, 2}));
  EXPECT_EQ(load_cluster({.ranks = 3, .hostfile = hostfile, .map_by = MapBy::node}).placement, Placement({2, 0, 1}));
}

}  // namespace
}  // namespace tutti::testing
