#include "world/scenario.hpp"

namespace tutti::testing {
namespace {

using nlohmann::json;

Words random_program(int seed, const Words& traits = {}, int steps = 150) {
  return Words{build_path("tests/record/random_program"), std::to_string(seed), std::to_string(steps)} + traits;
}

class Replaying : public ::testing::Test {
 protected:
  json run(const Words& options, const Words& program) const {
    const Outcome outcome = run_tutti(Words{"run", "-q", "--report", folder.path("run.json")} + options + program);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json_file(folder.path("run.json"));
  }
  json record(const Words& options, const Words& program) const {
    return run(options + Words{"--record", file}, program);
  }

  static json replay(const std::string& path, const Words& options = {}) {
    const Outcome outcome = run_tutti(Words{"replay", path, "--json"} + options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }

  static void expect_same(const json& replayed, const json& live, double tolerance = 1e-4) {
    const double seconds = live["simulated_seconds"];
    EXPECT_NEAR(replayed["simulated_seconds"], seconds, seconds * tolerance);
    const auto calls_of = [](const json& report) {
      std::map<std::string, json> calls;
      for (const json& row : report["collectives"])
        calls[row["collective"].dump() + row["algorithm"].dump()] = {row["calls"], row["bytes"]};
      return calls;
    };
    EXPECT_EQ(calls_of(replayed), calls_of(live));
  }

  TemporaryFolder folder;
  const std::string file = folder.path("run.rec");
  const Words off = {"--compute", "off"};
};

TEST_F(Replaying, GivesTheRunsTimeWithComputationWildcardsAndPolls) {
  for (int seed = 1; seed <= 4; ++seed) {
    SCOPED_TRACE(seed);
    const json live = record({"-np", std::to_string(2 * seed + 1), "--ppn", "2", "--cpu-speed", "3"},
                             random_program(seed, {"timing", "compute"}));
    expect_same(replay(file), live, 1e-3);
  }
}

TEST_F(Replaying, ElsewhereGivesTheTimeOfALiveRunThere) {
  const std::vector<Words> places = {
      {"--platform", "ethernet", "--selector", "mpich", "--ppn", "3"},
      {"--platform", write_flat_cluster(folder), "--selector", "openmpi", "--ppn", "1", "--cfg=smpi/or:0:3e-6:0"},
      {"--selector", "intel", "--ppn", "4", "--map-by", "node", "--set", "adapter.latency=9us"}};
  for (int seed = 1; seed <= 3; ++seed) {
    const Words ranks = off + Words{"-np", std::to_string(5 + seed)};
    record(ranks + Words{"--ppn", "2"}, random_program(seed));
    for (const Words& place : places) {
      SCOPED_TRACE(std::to_string(seed) + " on " + place[1]);
      expect_same(replay(file, place), run(ranks + place, random_program(seed)));
    }
  }
}

TEST_F(Replaying, HoldsEveryCallOfTheConformanceProgram) {
  const json live = record(off + Words{"-np", "4", "--ppn", "2"}, {build_path("tests/conformance/conformance")});
  expect_same(replay(file), live, 1e-3);
}

TEST_F(Replaying, ScalesComputationAndSharesCores) {
  const Words cluster = {"--platform", write_flat_cluster(folder)};
  const json live =
      record(cluster + Words{"-np", "4", "--ppn", "2", "--cpu-speed", "1e-3"}, random_program(5, {"compute"}, 20));
  expect_same(replay(file), live, 1e-3);
  const double slow = replay(file, {"--ppn", "1", "--cpu-speed", "1e-6"})["simulated_seconds"];
  EXPECT_NEAR(replay(file, {"--ppn", "1", "--cpu-speed", "2e-6"})["simulated_seconds"], slow / 2, slow * 1e-3);
  EXPECT_GT(replay(file, {"--ppn", "4", "--cpu-speed", "1e-6"})["simulated_seconds"], slow);
}

TEST_F(Replaying, ChargesAUsersOperation) {
  const json live = record({"-np", "2", "--algorithm", "reduce=binomial"}, random_program(1, {"operation"}, 0));
  expect_same(replay(file), live, 1e-3);
  EXPECT_LT(replay(file, off)["simulated_seconds"], live["simulated_seconds"].get<double>() / 2);
}

TEST_F(Replaying, NeedsNoneOfTheFilesThatTheRunRead) {
  const Words files = {write_flat_cluster(folder), folder.write("hosts", "n5\nn5\nn1\n"),
                       folder.write("rules.toml", run_tutti({"rules", "mvapich2"}).out)};
  const json live = record(off + Words{"--platform", files[0], "--hostfile", files[1], "--selector", files[2],
                                       "--algorithm", "allreduce=ring", "--cfg=smpi/os:0:7e-5:0"},
                           random_program(6));
  for (const std::string& path : files) std::filesystem::remove(path);
  expect_same(replay(file), live);
  // A file that the user names is read anew.
  EXPECT_THAT(run_tutti({"replay", file, "--platform", files[0]}).err, HasSubstr("cannot read the platform"));
}

TEST_F(Replaying, RefusesOptionsThatTheRecordingCannotMeet) {
  record(off + Words{"-np", "2"}, random_program(1, {}, 1));
  EXPECT_THAT(run_tutti({"replay", file, "-np", "3"}).err, HasSubstr("has 2 ranks, not 3"));
  EXPECT_THAT(run_tutti({"replay", file, "--compute", "measured"}).err, HasSubstr("holds no computation"));
  EXPECT_THAT(run_tutti({"replay", file, "--report", file}).err, HasSubstr("would overwrite"));
}

TEST_F(Replaying, AFailedRunLeavesTheOldRecording) {
  folder.write("run.rec", "old");
  EXPECT_EQ(run_scenario(4, {"missed_barrier"}, {"--record", file}).status, 1);
  EXPECT_EQ(read_text_file(file, "recording"), "old");
}

// Recorded with `-np 5 --ppn 2 --compute off` from `random_program 7 40`.
TEST_F(Replaying, OpensVersion1) {
  expect_same(replay(source_path("tests/record/samples/version-1.rec")),
              run(off + Words{"-np", "5", "--ppn", "2"}, random_program(7, {}, 40)));
}

// The time is the one that release 0.1.0 gave for the run that it traced.
TEST_F(Replaying, ImportsAndExportsASimGridTraceOfTheFirstRelease) {
  const Words cluster = {"--platform", write_flat_cluster(folder), "--selector", "mpich"};
  const std::string trace = source_path("tests/record/samples/trace-0.1.0.txt");
  const json played = replay(trace, cluster + Words{"--record", file});
  EXPECT_NEAR(played["simulated_seconds"], 1.3450161667e-02, 1e-8);
  expect_same(replay(file, {"-trace-ti", "-trace-file", folder.path("again.txt")}), played);
  expect_same(replay(folder.path("again.txt"), cluster), played);
}

TEST_F(Replaying, TakesTheLastTestOfATraceForTheOneThatSucceeded) {
  const std::string sends = "0 send 1 0 8\n0 sleep 1\n0 send 1 0 8\n";
  const std::string tests =
      "1 irecv 0 0 8\n1 test 0 1 0\n1 sleep 0.5\n1 test 0 1 0\n1 irecv 0 0 8\n1 wait 0 1 0\n1 sleep 1\n";
  EXPECT_NEAR(replay(folder.write("trace.txt", sends + tests))["simulated_seconds"], 2, 1e-3);
}

}  // namespace
}  // namespace tutti::testing
