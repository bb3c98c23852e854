#include <nlohmann/json.hpp>

#include "harness/harness.hpp"
#include "platform/cluster.hpp"
#include "sim/lower_bound.hpp"

namespace tutti::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

nlohmann::json bench_rows(std::vector<std::string> words) {
  words.insert(words.begin(), {"bench", "--json"});
  const Outcome outcome = run_tutti(words);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return nlohmann::json::parse(outcome.out);
}

TEST(Bench, TimesAMessageAsSmpiDoes) {
  const TemporaryFolder folder;
  const std::string platform = folder.write("flat.xml", R"(<platform version="4.1">
    <cluster id="c" prefix="n" suffix="" radical="0-1" speed="1Gf" bw="125MBps" lat="50us"/></platform>)");
  const auto rows =
      bench_rows({"bcast", "-np", "2", "--platform", platform, "--bytes", "1KiB,1MiB", "--algorithm", "binomial"});
  ASSERT_EQ(rows.size(), 2);
  EXPECT_NEAR(rows[0]["seconds"], 219.358e-6, 1e-9);
  EXPECT_NEAR(rows[1]["seconds"], 10081.963e-6, 1e-9);
  EXPECT_EQ(rows[1]["bytes"], MiB);
  EXPECT_EQ(rows[1]["messages"], 1);
  EXPECT_EQ(rows[1]["ranks"], 2);
  EXPECT_EQ(rows[1]["collective"], "bcast");
}

TEST(Bench, EveryRowOfAComparisonCanBeRepeatedByItsName) {
  const std::vector<std::string> call = {"allreduce", "-np", "12", "--ppn", "4", "--bytes", "4KiB", "--algorithm"};
  const auto with = [&](const std::string& algorithm) {
    std::vector<std::string> words = call;
    words.push_back(algorithm);
    return bench_rows(words);
  };
  int selected = 0;
  Seconds previous = 0;
  const auto rows = with("all");
  EXPECT_GT(rows.size(), 10);
  for (const auto& row : rows) {
    const std::string algorithm = row["algorithm"];
    EXPECT_EQ(with(algorithm)[0]["seconds"], row["seconds"]) << algorithm;
    EXPECT_LE(std::exchange(previous, row["seconds"]), row["seconds"]);
    if (!row["selected"]) continue;
    ++selected;
    EXPECT_EQ(with("auto")[0]["algorithm"], algorithm);
  }
  EXPECT_EQ(selected, 1);
  EXPECT_EQ(with("allreduce=ring")[0]["seconds"], with("ring")[0]["seconds"]);
}

TEST(Bench, SaysWhatDoesNotFit) {
  const auto table = [](const std::string& algorithm) {
    return run_tutti({"bench", "allgather", "-np", "7", "--bytes", "8", "--algorithm", algorithm}).out;
  };
  EXPECT_THAT(table("all"), HasSubstr("left out: neighbor_exchange (needs"));
  EXPECT_THAT(table("neighbor_exchange"), ContainsRegex("fallback: .*not neighbor_exchange"));
}

TEST(Bench, DoesNotCreditTheSelectorWithAForcedChoice) {
  const Outcome outcome = run_tutti({"bench", "bcast", "-np", "4", "--algorithm=bcast=linear", "--algorithm=all"});
  EXPECT_THAT(outcome.out, HasSubstr("<- forced"));
}

TEST(Bench, AndTuneShowTheErrorOfACalibratedPlatform) {
  const TemporaryFolder folder;
  const std::string platform = folder.write("fitted.toml", platform_text("infiniband") + R"(
    [calibration]
    most_nodes = 2
    most_ranks_per_node = 1
    most_bytes = 1024
    held_out_calls = 20
    median_error = 0.08)");
  for (const std::string command : {"bench", "tune"}) {
    const auto output = [&](const std::string& ranks) {
      return run_tutti({command, "scan", "-np", ranks, "--ppn", "1", "--bytes", "8", "--platform", platform}).out;
    };
    EXPECT_THAT(output("4"), ::testing::AllOf(HasSubstr("median error 8%"), ::testing::Not(HasSubstr("far outside"))));
    EXPECT_THAT(output("17"), HasSubstr("17 nodes (measured: up to 2)"));
  }
}

TEST(Bench, CountsTrafficFromTheRoot) {
  const auto rows =
      bench_rows({"scatter", "-np", "3", "--root", "1", "--bytes", "100", "--algorithm", "direct", "--traffic"});
  EXPECT_EQ(rows[0]["traffic"], nlohmann::json::parse(R"([{"from": 1, "to": 0, "messages": 1, "bytes": 100},
                                                          {"from": 1, "to": 2, "messages": 1, "bytes": 100}])"));
}

TEST(Bench, RefusesBadUsage) {
  const auto expect_refusal = [](const std::string& collective, const std::string& option, const std::string& text) {
    const Outcome outcome = run_tutti({"bench", collective, "-np", "4", option});
    EXPECT_EQ(outcome.status, 2) << option;
    EXPECT_THAT(outcome.err, HasSubstr(text));
  };
  expect_refusal("bcast", "--root=4", "0 to 3");
  expect_refusal("allreduce", "--root=1", "no root");
  expect_refusal("bcast", "--algorithm=binomal", "binomial");
  expect_refusal("bcast", "--algorithm=native", "cannot be simulated");
  expect_refusal("bcst", "--json", "bcast");
}

TEST(Bench, ExactSwitchesTheShortCutsOff) {
  std::vector<std::string> words = {"allgather", "-np", "400", "--ppn", "3", "--bytes", "700", "--algorithm", "ring"};
  const double quick = bench_rows(words).at(0)["seconds"];
  words.emplace_back("--exact");
  const double exact = bench_rows(words).at(0)["seconds"];
  EXPECT_NE(quick, exact);
  EXPECT_NEAR(quick, exact, 0.01 * exact);
}

TEST(Predict, RefusesTooManyMessagesAtOnceBeforeSendingAny) {
  const Cluster cluster = load_cluster({.ranks = 6000});
  const Shape shape = regular_shape(Collective::alltoall, Layout::in_blocks(6000, 16), 8);
  const PlainSelector selector;
  const Plan plan(selector, shape, parse_spec(Collective::alltoall, "linear"));
  EXPECT_THROW(predict(*cluster.platform, cluster.placement, plan, 8, {.most_messages = 1}), InputError);
}

TEST(Bench, AutomaticPassesOverAnAlgorithmWithTooManyMessages) {
  // With so much latency, sending everything at once looks promising.
  const TemporaryFolder folder;
  const std::string platform = folder.write("slow.xml", R"(<platform version="4.1">
    <cluster id="c" prefix="n" suffix="" radical="0" core="6000" speed="1Gf" bw="1GBps" lat="1s"
             loopback_bw="1000GBps" loopback_lat="1s"/></platform>)");
  const auto rows = bench_rows({"allgather", "-np", "6000", "--platform", platform, "--bytes", "8", "--selector",
                                "mpich", "--algorithm", "allgather=automatic"});
  EXPECT_LT(rows.at(0)["messages"], 6000 * 1000);
}

TEST(LowerBound, CountsEveryMessageWhenRoutesAreTooManyToRemember) {
  const TemporaryFolder folder;
  const Cluster cluster = load_cluster({.ranks = 400, .platform = folder.write("flat.xml", R"(<platform version="4.1">
    <cluster id="c" prefix="n" suffix="" radical="0-399" speed="1Gf" bw="125MBps" lat="50us"/></platform>)")});
  const PlainSelector selector;
  const Plan plan(selector, regular_shape(Collective::alltoall, Layout::in_blocks(400, 1), MiB),
                  parse_spec(Collective::alltoall, "linear"));
  // Each link carries 399 messages, and 5% of as many that go the other way.
  EXPECT_NEAR(lower_bound(*cluster.platform, cluster.placement, plan, MiB).seconds,
              399 * 1.05 * (MiB + 16) / (0.940694 * 125e6), 1e-5);
}

TEST(Catalogue, EveryAlgorithmFinishesAndNoSoonerThanItsLowerBound) {
  const PlainSelector selector;
  const TemporaryFolder folder;
  const std::string every_term = folder.write("every_term.toml", R"(version = 2
    node = {cores = 3, reduce_bandwidth = "4GB/s", copy_bandwidth = "9GB/s", cache = "64KiB", miss_bandwidth = "5GB/s", fresh_scratch = 1024, first_touch_bandwidth = "1GB/s"}
    memory = {bandwidth = "4GB/s", rank_bandwidth = "3GB/s", latency = "100ns"}
    adapter = {bandwidth = "1GB/s", rank_bandwidth = "700MB/s", latency = "1us", burst = "8KiB"}
    network = {topology = "hierarchy", bandwidth = "1GB/s"}
    messages = {eager_limit = "16KiB", inline_limit = 16, fetch_latencies = 1, in_order = true, rendezvous_overhead = "1us", collective_overhead = "1us"})");
  for (const std::string& name : {std::string("infiniband"), every_term, source_path("platforms/fat-tree-1024.xml")}) {
    const Cluster cluster = load_cluster({.ranks = 12, .ranks_per_node = 3, .platform = name});
    for (const Collective collective : all_collectives) {
      for (const Algorithm& algorithm : algorithms_of(collective)) {
        for (const Bytes bytes : {Bytes{0}, Bytes{20}, 100 * KiB}) {
          const Plan plan(selector, regular_shape(collective, Layout::in_blocks(12, 3), bytes), Spec(algorithm));
          const Prediction prediction = predict(*cluster.platform, cluster.placement, plan, bytes, {.root = 5});
          const Prediction bound = lower_bound(*cluster.platform, cluster.placement, plan, bytes, {.root = 5});
          SCOPED_TRACE(std::string(name_of(collective)) + " " + std::string(algorithm.name));
          EXPECT_LT(prediction.seconds, 1);
          EXPECT_LE(bound.seconds, prediction.seconds);
          EXPECT_EQ(bound.messages, prediction.messages);
        }
      }
    }
  }
}

}  // namespace
}  // namespace tutti::testing
