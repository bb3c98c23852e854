#include "diagnosis/planted.hpp"

namespace tutti::testing {
namespace {

double share_of_waiting(const json& report, const json& cause) {
  return seconds_of(report["causes"], cause) / report["time"]["waiting"].get<double>();
}

json call_named(const json& report, const std::string& name) {
  for (const json& call : report["calls"]) {
    if (call["call"] == name) return call;
  }
  return {};
}

TEST(Causes, ASlowRankIsChargedWithTheWaitingInACollective) {
  const json report = report_of(8, {planted(), "imbalance"});
  EXPECT_NEAR(report["time"]["computing"], 10 * (7 * 1e-3 + 5e-3) / 8, 1e-6);
  EXPECT_NEAR(report["time"]["waiting"], 10 * 7 * 4e-3 / 8, 2e-5);
  EXPECT_EQ(report["causes"][0]["rank"], 3);
  EXPECT_EQ(report["causes"][0]["site"], line_with("/* sum */"));
  EXPECT_GT(share_of_waiting(report, {{"rank", 3}}), 0.999);
  EXPECT_NEAR(seconds_of(report["critical_path"], {{"rank", 3}, {"kind", "computing"}}), 0.05, 1e-6);
  EXPECT_EQ(call_named(report, "MPI_Allreduce")["calls"], 80);
}

TEST(Causes, WatchingTheClockIsComputing) {
  const json report = report_of(4, {planted(), "watches_clock"});
  EXPECT_NEAR(report["time"]["computing"], 0.01 / 4, 2e-5);
  EXPECT_GT(share_of_waiting(report, {{"rank", 3}}), 0.999);
}

class Relay : public ::testing::TestWithParam<std::string> {};

TEST_P(Relay, TheDelayIsFollowedBackToTheFirstRank) {
  const json report = report_of(6, {planted(), "receive_" + GetParam()});
  EXPECT_NEAR(report["time"]["waiting"], 0.1 * 5 / 6, 1e-3);
  EXPECT_GT(share_of_waiting(report, {{"rank", 0}, {"site", line_with("/* relay */")}}), 0.99);
  EXPECT_NEAR(seconds_of(report["critical_path"], {{"rank", 0}, {"kind", "computing"}}), 0.1, 1e-6);
}

INSTANTIATE_TEST_SUITE_P(Causes, Relay, ::testing::Values("blocking", "spinning", "dozing", "probing", "any"));

TEST(Causes, TwoWavesRoundARingKeepTheirOrigins) {
  const json report = report_of(16, {planted(), "wave"});
  EXPECT_NEAR(seconds_of(report["causes"], {{"rank", 5}}), 0.04 * 15 / 16, 2e-4);
  EXPECT_NEAR(seconds_of(report["causes"], {{"rank", 9}}), 0.02 * 15 / 16, 2e-4);
  EXPECT_EQ(call_named(report, "MPI_Isend")["calls"], 16 * 48 * 2);
  EXPECT_EQ(call_named(report, "MPI_Waitall")["calls"], 16 * 48);
  EXPECT_EQ(call_named(report, "MPI_Isend")["sites"].size(), 2U);
}

TEST(Causes, ADelayIsFollowedThroughCollectives) {
  const json report = report_of(8, {planted(), "through_collectives"});
  EXPECT_NEAR(report["time"]["waiting"], 0.1 * 7 / 8, 1e-4);
  EXPECT_GT(share_of_waiting(report, {{"rank", 1}}), 0.999);
  EXPECT_EQ(report["causes"][0]["site"], line_with("/* half */"));
}

TEST(Causes, ALateRankThatABroadcastDoesNotNeedIsNotCharged) {
  const json report = report_of(8, {planted(), "bystander"}, {"--ppn", "1", "--platform", "ethernet"});
  EXPECT_GT(call_named(report, "MPI_Bcast")["transferring"], 20e-6);
  EXPECT_EQ(call_named(report, "MPI_Bcast")["waiting"], 0);
}

TEST(Causes, ALateReceiverHoldsASynchronousSend) {
  const json report = report_of(2, {planted(), "late_receiver"});
  EXPECT_NEAR(call_named(report, "MPI_Ssend")["waiting"], 0.05, 1e-5);
  EXPECT_GT(share_of_waiting(report, {{"rank", 1}, {"site", line_with("/* late receive */")}}), 0.999);
}

TEST(Causes, TheHolderOfALockIsChargedWithTheWholeQueue) {
  const json report = report_of(6, {planted(), "held_lock"});
  EXPECT_NEAR(call_named(report, "MPI_Win_lock")["waiting"], 0.1 * 5 / 6, 1e-4);
  EXPECT_GT(share_of_waiting(report, {{"rank", 2}, {"site", line_with("/* unlock */")}}), 0.999);
  EXPECT_NEAR(seconds_of(report["critical_path"], {{"rank", 2}, {"kind", "computing"}}), 0.101, 1e-6);
}

TEST(Causes, RanksThatTakeTurnsAreEachChargedWithTheirOwnWork) {
  const json report = report_of(2, {planted(), "ping_pong"});
  EXPECT_NEAR(share_of_waiting(report, {{"rank", 1}}), 0.75, 0.002);
}

TEST(Causes, TheSumsHoldForAnyMixtureOfCalls) {
  for (const int seed : {1, 2, 3}) {
    const Words compute = {"--compute", seed == 3 ? "measured" : "off", "--ppn", seed == 2 ? "32" : "3"};
    EXPECT_GT(report_of(seed == 2 ? 19 : 7, {planted(), "medley", std::to_string(seed)}, compute)["time"]["waiting"],
              0);
  }
}

TEST(Causes, ARunThatDeadlocksHasThemToo) {
  const TemporaryFolder folder;
  const Outcome outcome =
      run_tutti({"run", "-np", "4", "--compute", "off", "--report", folder.path("r.json"), planted(), "deadlock"});
  EXPECT_NE(outcome.status, 0);
  const json report = json_file(folder.path("r.json"));
  EXPECT_EQ(report["partial"], true);
  EXPECT_EQ(report["causes"][0]["rank"], 3);
  EXPECT_FALSE(report.contains("what_if"));
}

TEST(Sites, WithoutDebugInformationTheFunctionIsNamed) {
  EXPECT_EQ(report_of(4, {planted() + "_without_lines", "imbalance"})["causes"][0]["site"], "sum");
}

TEST(Sites, AProfilingToolIsLookedPast) {
  const Words preload = {
      "--wrapper", "sh -c 'LD_PRELOAD=$0:$LD_PRELOAD exec \"$@\"' " + build_path("tests/rank/libprofiling_tool.so")};
  EXPECT_EQ(report_of(4, {planted(), "imbalance"}, preload)["causes"][0]["site"], line_with("/* sum */"));
}

TEST(Sites, FortransBindingIsLookedPast) {
  EXPECT_EQ(report_of(2, {build_path("tests/diagnosis/late_in_fortran")})["causes"][0]["site"],
            line_with("! barrier", "late.f90"));
}

TEST(Sites, PythonHasItsOwnLines) {
  const char* python = std::getenv("TUTTI_TEST_PYTHON");
  if (python == nullptr) GTEST_SKIP() << "TUTTI_TEST_PYTHON is not set";
  EXPECT_EQ(report_of(2, {python, source_path("tests/diagnosis/late.py")})["causes"][0]["site"],
            line_with("# barrier", "late.py"));
}

}  // namespace
}  // namespace tutti::testing
