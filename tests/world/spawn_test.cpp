#include <sstream>

#include "world/scenario.hpp"

namespace tutti::testing {
namespace {

using ::testing::AllOf;

std::string spawner() { return build_path("tests/world/spawn_scenarios"); }

Outcome run_spawner(const Words& options, const Words& scenario) {
  return run_tutti(Words{"run", "--compute", "off"} + options + Words{spawner()} + scenario);
}

// The last digit of each one's host, in the order of their numbers.
std::string hosts_of_children(const Words& options, const Words& counts) {
  const Outcome outcome = run_spawner(options + Words{"--map"}, Words{"in_turn"} + counts);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::string hosts;
  std::istringstream lines(outcome.err);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("[rank ")) hosts += line.back();
  }
  return hosts.substr(std::stoul(options[1]));
}

TEST(SeveralPrograms, ShareOneWorldAndKnowTheirNumbers) {
  const Outcome outcome =
      run_spawner({"-np", "2", "--ppn", "3"}, {"introduce", "a", ":", spawner(), "introduce", "b", ":", "-n", "1",
                                               "--wdir", "/", spawner(), "introduce", "folder"});
  EXPECT_EQ(outcome.out,
            "a: 0 (0) of 4, application 0, universe 6, on node0\n"
            "a: 1 (1) of 4, application 0, universe 6, on node0\n"
            "b: 2 (2) of 4, application 1, universe 6, on node0\n"
            "/\nfolder: 3 (3) of 4, application 2, universe 6, on node1\n")
      << outcome.err;
}

TEST(SeveralPrograms, MistakesAreNamedBeforeAnythingRuns) {
  for (const auto& [rest, message] :
       std::vector<std::pair<Words, std::string>>{{{":"}, "after ':' write"},
                                                  {{":", "-np", "0", spawner()}, "after ':' write"},
                                                  {{":", "--ppn", "2", spawner()}, "--ppn"},
                                                  {{":", "-np", "2", "./absent"}, "cannot run './absent'"},
                                                  {{":", "-wdir", "/absent", spawner()}, "no such folder"}}) {
    const Outcome outcome = run_spawner({"-np", "1"}, Words{"introduce", "a"} + rest);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST(Spawning, ChildrenTakeFreeSlotsAndGiveThemBack) {
  EXPECT_EQ(hosts_of_children({"-np", "1", "--ppn", "2", "--universe-size", "6"}, {"4", "2"}), "011201");
  EXPECT_EQ(hosts_of_children({"-np", "1", "--ppn", "2", "-usize", "6", "--map-by", "node"}, {"4"}), "1201");
  const TemporaryFolder folder;
  const std::string platform = write_flat_cluster(folder);
  EXPECT_EQ(hosts_of_children({"-np", "2", "--platform", platform}, {"3"}), "234");
  EXPECT_EQ(
      hosts_of_children({"-np", "1", "--platform", platform, "--hostfile", folder.write("hosts", "n5\nn3\n")}, {"3"}),
      "335");
}

TEST(Spawning, MoreProcessesThanCoresGetAWarning) {
  EXPECT_THAT(run_spawner({"-np", "1", "--set", "node.cores=2"}, {"in_turn", "2"}).err,
              AllOf(HasSubstr("1 rank and 2 spawned"), HasSubstr("ranks 1-2: spawned onto a node whose cores")));
}

TEST(Spawning, FinalizeWaitsForConnectedJobsOnly) {
  EXPECT_EQ(run_spawner({"-np", "2"}, {"finalizing", "connected"}).out, "left in hour 1\n");
  EXPECT_EQ(run_spawner({"-np", "2"}, {"finalizing", "disconnected"}).out, "left in hour 0\n");
  EXPECT_EQ(run_spawner({"-np", "2"}, {"finalizing", "disconnected", "7"}).status, 7);
}

TEST(Spawning, DeadlockReportNamesChildrenAndPorts) {
  const Outcome outcome = run_spawner({"-np", "1"}, {"deadlock"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("rank 0 is in MPI_Recv, waiting for a message from rank 2 (tag 5"),
                                 HasSubstr("waiting for rank 2 to call MPI_Barrier on MPI_COMM_WORLD of ranks 1-2"),
                                 HasSubstr("waiting for MPI_Comm_connect on tutti-port-0, which rank 2 opened"),
                                 HasSubstr("ranks 1-2 are ranks 0-1 of 'spawn_scenarios', which rank 0 spawned")));
}

TEST(Spawning, FailuresOfChildrenEndTheRun) {
  const Outcome crashed = run_spawner({"-np", "1"}, {"crash"});
  EXPECT_EQ(crashed.out, "last words\n");
  EXPECT_THAT(crashed.err, HasSubstr("rank 2 was killed by signal 9"));
  EXPECT_THAT(run_spawner({"-np", "2"}, {"command", "true"}).err,
              AllOf(HasSubstr("without calling MPI_Init"), HasSubstr("of 'true'")));
  EXPECT_THAT(run_spawner({"-np", "2"}, {"command", "absent"}).err,
              HasSubstr("rank 0: MPI_Comm_spawn: cannot run 'absent': there is no such program"));
}

TEST(Spawning, ChildrenAreInTheDiagnosisAndTheTimelineFromTheirStart) {
  const TemporaryFolder folder;
  const Outcome outcome = run_spawner({"-np", "1", "--report", folder.path("run.json"), "--report",
                                       folder.path("run.html"), "--trace", folder.path("trace.json")},
                                      {"in_turn", "2", "1"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const nlohmann::json report = json_file(folder.path("run.json")), trace = json_file(folder.path("trace.json"));
  EXPECT_EQ(report["ranks"], 4);
  EXPECT_NEAR(report["simulated_seconds"], 4, 1e-3);
  std::map<int, double> on_path, sleeps_from;
  for (const nlohmann::json& part : report["critical_path"])
    on_path[part["rank"].get<int>()] += part["seconds"].get<double>();
  EXPECT_NEAR(on_path[0], 2, 1e-3);
  EXPECT_NEAR(on_path[1] + on_path[2], 1, 1e-3);
  EXPECT_NEAR(on_path[3], 1, 1e-3);
  for (const nlohmann::json& event : trace["traceEvents"]) {
    if (event["name"] == "sleep" && event["dur"] > 0)
      sleeps_from[event["tid"].get<int>() - 1] = event["ts"].get<double>() * 1e-6;
  }
  EXPECT_NEAR(sleeps_from[2], 1, 1e-3);
  EXPECT_NEAR(sleeps_from[3], 3, 1e-3);
}

TEST(Spawning, ReplayGivesTheRunsTimeAndKeepsTheOrderOfJobs) {
  const TemporaryFolder folder;
  const auto seconds_of = [&](const Words& words) {
    const Outcome outcome =
        run_tutti(Words{words[0], "--report", folder.path("run.json")} + Words(words.begin() + 1, words.end()));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json_file(folder.path("run.json"))["simulated_seconds"].get<double>();
  };
  const std::string file = folder.path("run.rec");
  const double live = seconds_of({"run", "-np", "3", "--ppn", "1", "--universe-size", "9", "--compute", "off",
                                  "--record", file, spawner(), "racing"});
  EXPECT_NEAR(seconds_of({"replay", file}), live, live * 1e-6);
  EXPECT_GT(seconds_of({"replay", file, "--platform", "ethernet", "--set", "scale.bandwidth=0.01"}), 10 * live);
}

}  // namespace
}  // namespace tutti::testing
