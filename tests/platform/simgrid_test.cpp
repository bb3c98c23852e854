#include <fmt/core.h>

#include "platform/fixtures.hpp"
#include "platform/summary.hpp"
#include "platform/values.hpp"

namespace tutti::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Configuration configured(const Names& arguments) { return configure_smpi(parse_settings(arguments)); }

TEST(Values, ReadEveryKindOfUnit) {
  using enum BareNumber;
  EXPECT_EQ(parse_bandwidth("125MBps", refused), 125e6);
  EXPECT_EQ(parse_bandwidth(" 56 Gb/s ", refused), 7e9);
  EXPECT_EQ(parse_bandwidth("5120MiBps", refused), 5120.0 * 1024 * 1024);
  EXPECT_EQ(parse_bandwidth("1.25E9Bps", refused), 1.25e9);
  EXPECT_EQ(parse_bandwidth("2EBps", refused), 2e18);
  EXPECT_DOUBLE_EQ(parse_duration("2.4E-5s", refused), 24e-6);
  EXPECT_EQ(parse_duration("2m", refused), 120);
  EXPECT_EQ(parse_duration("0", refused), 0);
  EXPECT_EQ(parse_speed("3gigaflops", refused), 3e9);
  EXPECT_EQ(parse_speed("20000", accepted), 20000);
  for (const char* text :
       {"", "fast", "10", "1KBps", "1gbps", "-1Bps", "0Bps", "nanBps", "infBps", "1,5GBps", "1e99Bps"}) {
    EXPECT_THROW(parse_bandwidth(text, refused), InputError) << text;
  }
}

TEST(Xml, NamesHostsByRadicalInItsOrder) {
  const auto platform = xml_platform(
      "<cluster id='c' prefix='r1' suffix='0.x' radical='58, 1-3' speed='2Gf' core='4' bw='1Bps' lat='0'/>");
  const Names names = {"r1580.x", "r110.x", "r120.x", "r130.x"};
  ASSERT_EQ(platform->host_count(), 4);
  for (HostId host = 0; host < 4; ++host) {
    EXPECT_EQ(platform->host_name(host), names[to_size(host)]);
    EXPECT_EQ(platform->find_host(names[to_size(host)]), host);
  }
  for (const char* name : {"r140.x", "r1010.x", "r10.x", "r11.x", ""}) EXPECT_FALSE(platform->find_host(name)) << name;
  EXPECT_EQ(platform->host(3).cores, 4);
  EXPECT_EQ(platform->host(3).flops_per_second, 2e9);
}

TEST(Xml, TakesTheSpeedOfThePowerState) {
  EXPECT_EQ(xml_platform("<zone id='z' routing='None'><host id='a' speed='3f, 2f,1f' pstate='1'/></zone>")
                ->host(0)
                .flops_per_second,
            2);
}

TEST(Xml, RefusesWithTheLineAndTheCause) {
  const auto in_zone = [](const std::string& tags) {
    return "<zone id='z' routing='Full'><host id='a' speed='1f'/><host id='b' speed='1f'/><link id='l' "
           "bandwidth='1Bps'/>\n" +
           tags + "</zone>";
  };
  const std::string route = "<route src='a' dst='b'><link_ctn id='l'/></route>";
  std::string deep;
  for (int level = 0; level < 1000; ++level) deep = fmt::format("<zone id='z{}' routing='Full'>{}</zone>", level, deep);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {cluster_tag(4, "cores='2'"), "p.xml:2: <cluster>: unknown attribute 'cores'; did you mean 'core'?"},
      {cluster_tag(4, "bw='1Bps'"), "'bw' is given twice"},
      {cluster_tag(4, "core='0'"), "core: '0' is not a whole number"},
      {cluster_tag(4, "bb_lat='1us'"), "'bb_bw' is missing"},
      {cluster_tag(4, "topology='TORUS' topo_parameters='3,2'"), "has 6 hosts, but radical numbers only 4"},
      {cluster_tag(4, "topology='FAT_TREE' topo_parameters='2;2,2;1,1'"), "write LEVELS;CHILDREN"},
      {cluster_tag(4, "topology='FAT_TREE' topo_parameters='2;2,2;4000000,4000000;1,1'"), "too many links"},
      {cluster_tag(4, "topology='TORUS' topo_parameters='4000000,4000000,4000000'"), "too many hosts"},
      {cluster_tag(4, "topology='DRAGONFLY' topo_parameters='4000000,1;1,1;1,1;1'"), "too many links"},
      {cluster_tag(2000000000), "too many hosts"},
      {cluster_tag(4) + cluster_tag(4), "one outermost zone"},
      {deep, "too many levels of nested zones: the limit is 32"},
      {"<zone id='z' routing='Vivaldi'/>", "Vivaldi routing is not supported"},
      {"<zone id='z' routing='Full'/>", "holds no host"},
      {"<zone id='z' routing='Cluster'>\n<host id='a' speed='1f'/></zone>",
       "p.xml:3: <host>: a host in a zone with Cluster routing needs"},
      {in_zone("<host id='c' speed='1f'>"), "malformed XML"},
      {in_zone("host id='c' speed='1f'/>"), "unexpected text"},
      {in_zone("<host id='a' speed='1f'/>"), "p.xml:3: <host>: the host 'a' is declared twice"},
      {in_zone("<host id='n2' speed='1f'/>" + cluster_tag(4)),
       "p.xml:3: <host>: the host or router 'n2' is declared twice"},
      {in_zone("<cluster id='d' prefix='n' suffix='' radical='2' speed='1f' bw='1Bps' lat='0'/>" + cluster_tag(4)),
       "'n2' is declared twice"},
      {in_zone("<host id='c' speed='1f' state_file='s'/>"), "state_file is not supported"},
      {in_zone("<host id='c' speed='1f'><prop id='smpi/os' value='0:1:0'/></host>"), "smpi/os for single hosts"},
      {in_zone("<link id='w' bandwidth='1Bps' sharing_policy='WIFI'/>"), "WIFI links are not supported"},
      {in_zone("<trace id='t'/>"), "traces of speed"},
      {in_zone("<hots id='c'/>"), "unknown tag"},
      {in_zone(route + route), "from 'a' to 'b' is declared twice"},
      {in_zone("<route src='a' dst='b'>\n<link_ctn id='m'/></route>"), "p.xml:4: <link_ctn>: id: unknown link 'm'"},
      {in_zone("<route src='a' dst='nowhere'/>"), "unknown host or router 'nowhere'"},
      {in_zone("<link id='s' bandwidth='1Bps' sharing_policy='SPLITDUPLEX'/><route src='a' dst='b'><link_ctn "
               "id='s'/></route>"),
       "needs a direction"},
      {in_zone(cluster_tag(2) + "<zoneRoute src='c' dst='c' gw_src='a' gw_dst='n0'/>"),
       "gw_src must be a host or router inside src"},
      {"<config>\n<prop id='smpi/host-sped' value='1f'/></config>" + cluster_tag(2),
       "p.xml:3: smpi/host-sped: unknown key"},
  };
  for (const auto& refusal : cases) EXPECT_THAT([&] { xml_platform(refusal.first); }, refuses_with(refusal.second));
  EXPECT_THAT([] { read_xml_platform("<platform version='3'/>", "p.xml"); }, refuses_with("versions before 4"));
}

TEST(Xml, EveryReferencePlatformLoadsWithAllItsRoutes) {
  const std::string folder = reference_path("smpi/platforms");
  if (folder.empty()) GTEST_SKIP() << "TUTTI_REFERENCE_DATA is unset";
  const std::map<std::string, HostId> hosts = {{"cluster_crossbar", 65536},
                                               {"cluster_backbone", 100},
                                               {"cluster_torus", 12},
                                               {"cluster_fat_tree", 16},
                                               {"cluster_dragonfly", 120},
                                               {"routing_cluster", 6},
                                               {"small_platform", 7},
                                               {"griffon", 92},
                                               {"g5k", 1528},
                                               {"ring_50", 50},
                                               {"mesh-8-8", 64},
                                               {"calibrated_fattree_256", 256}};
  for (const auto& [name, count] : hosts) {
    const Cluster cluster = load_cluster({.platform = fmt::format("{}/{}.xml", folder, name)});
    EXPECT_EQ(cluster.platform->host_count(), count) << name;
    EXPECT_EQ(missing_route(*cluster.platform), "") << name;
  }
}

TEST(Settings, DefaultsAreThoseOfSmpi) {
  const CostModel model = configured({}).model;
  EXPECT_EQ(model.latency_factor.at(257), 2.01467);
  EXPECT_EQ(model.bandwidth_factor.at(258), 0.338112);
  EXPECT_EQ(model.latency_factor.at(65473), 11.6436);
  EXPECT_EQ(model.calls.buffered_below, 65536);
  EXPECT_EQ(model.flops_per_cpu_second, 0);
}

TEST(Settings, OlderAndLaterSpellingsMeanTheSame) {
  for (const char* setting : {"smpi/host-speed:2Gf", "smpi/running_power:2e9", "SMPI/Running-Power:2000000000"}) {
    EXPECT_EQ(configured({setting}).model.flops_per_cpu_second, 2e9) << setting;
  }
  for (const char* setting : {"smpi/bw-factor:100:0.5;0:2", "network/bandwidth-factor:0:2;100:0.5"}) {
    const SizeFactor factor = configured({setting}).model.bandwidth_factor;
    EXPECT_THAT((std::vector{factor.at(0), factor.at(100), factor.at(101)}), ElementsAre(1, 2, 0.5)) << setting;
  }
  EXPECT_EQ(configured({"network/TCP_gamma:0"}).model.tcp_window_bytes, 0);
  EXPECT_EQ(configured({"precision/timing:1e-12"}).model.precision, 1e-12);
}

TEST(Settings, TheModelSetsDefaultsWhereverItStands) {
  const CostModel model = configured({"network/latency-factor:3", "smpi/bw-factor:0:2", "network/model:LV08"}).model;
  EXPECT_EQ(model.latency_factor.at(0), 3);
  EXPECT_EQ(model.bandwidth_factor.at(MiB), 0.97);
}

TEST(Settings, TheCommandLineWinsOverTheFile) {
  const std::string config =
      "<config><prop id='smpi/os' value='0:1e-6:1e-9;100:0:0'/><prop id='smpi/test' value='1'/>"
      "<prop id='network/model' value='CM02'/><prop id='smpi/simulate-computation' value='0'/></config>";
  const auto [platform, wishes] = read_xml_platform(platform_xml(config + cluster_tag(2)), "p.xml",
                                                    parse_settings(Names{"smpi/test:2", "smpi/test:3 smpi/init:4"}));
  EXPECT_DOUBLE_EQ(platform->model.calls.send_overhead.at(100), 1.1e-6);
  EXPECT_EQ(platform->model.calls.test_seconds, 3);
  EXPECT_EQ(platform->model.calls.init_seconds, 4);
  EXPECT_EQ(platform->model.latency_factor.at(1), 2.01467);
  EXPECT_FALSE(wishes.measure_computation);
  EXPECT_THAT(wishes.notes, ElementsAre(HasSubstr("p.xml:2: network/model: smpirun ignores it in a file")));
}

TEST(Settings, ChooseAlgorithms) {
  const Wishes forced =
      configured({"smpi/reduce_scatter:mpich_pair", "smpi/coll-selector:impi", "smpi/bcast:NTSL"}).wishes;
  EXPECT_EQ(forced.selector, "intel");
  EXPECT_THAT(forced.forced, ElementsAre("bcast=smpi:NTSL", "reduce_scatter=smpi:mpich_pair"));
  EXPECT_THAT(configured({"smpi/coll-selector:default"}).wishes.selector_forced, Contains("scan=smpi:default"));
  EXPECT_THAT(configured({"smpi/coll-selector:default", "smpi/coll_selector:ompi"}).wishes.selector_forced, IsEmpty());
  EXPECT_EQ(configured({"smpi/coll-selector:automatic"}).wishes.selector, "automatic");
  EXPECT_THAT(configured({"smpi/bcast:automatic"}).wishes.forced, ElementsAre("bcast=automatic"));
}

TEST(Settings, WhatHasNoEffectGetsOneLine) {
  EXPECT_THAT(configured({"smpi/privatization:no", "contexts/stack-size:16"}).wishes.notes,
              ElementsAre(HasSubstr("contexts/stack-size, smpi/privatization")));
  EXPECT_THAT(configured({"network/optim:Full", "cpu/model:Cas01"}).wishes.notes, IsEmpty());
  EXPECT_THAT(configured({"network/optim:Lazy"}).wishes.notes, ElementsAre(HasSubstr("Full")));
  EXPECT_THAT(configured({"smpi/lat-factor:4e+05:2"}).wishes.notes, ElementsAre(HasSubstr("counts as 4")));
  const Configuration constant = configured({"network/latency-factor:5"});
  EXPECT_EQ(constant.model.latency_factor.at(1), 2.01467);
  EXPECT_THAT(constant.wishes.notes, ElementsAre(HasSubstr("write 0:5")));
}

TEST(Settings, RefuseWhatWouldChangeTimes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"network/model:IB", "'IB' is not supported"},
      {"smpi/finalization-barrier:yes", "not supported"},
      {"plugin:host_dvfs", "not supported"},
      {"smpi/async-small-thresh:100000", "must not be above"},
      {"smpi/bw-factor:0:0", "above 0"},
      {"smpi/os:1e-6", "write SIZE:SECONDS"},
      {"smpi/coll-selector:ompl", "did you mean 'ompi'"},
      {"smpi/simulate-computation:maybe", "neither yes nor no"},
      {"smpi/test", "KEY:VALUE"}};
  for (const auto& refusal : cases) EXPECT_THAT([&] { configured({refusal.first}); }, refuses_with(refusal.second));
  EXPECT_THAT([] { load_cluster({.ranks = 2, .cfg = {"network/model:CM02"}}); }, refuses_with("only to SimGrid XML"));
}

}  // namespace
}  // namespace tutti::testing
