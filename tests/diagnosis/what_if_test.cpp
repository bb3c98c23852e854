#include "diagnosis/planted.hpp"

namespace tutti::testing {
namespace {

using ::testing::StartsWith;

// Each prediction that names an option is held against a run with that option. Returns how many there were.
int check_predictions(int ranks, const Words& command, const Words& options, double tolerance) {
  const json report = report_of(ranks, command, options);
  const double seconds = report["simulated_seconds"];
  int checked = 0;
  for (const json& change : report["what_if"]["changes"]) {
    std::istringstream option(change["option"].get<std::string>());
    std::string name;
    std::string value;
    if (!(option >> name >> value)) continue;
    Words changed = options;
    if (const auto given = std::ranges::find(changed, name); given != changed.end() && name != "--set")
      changed.erase(given, given + 2);
    const double then = report_of(ranks, command, changed + Words{name, value})["simulated_seconds"];
    EXPECT_NEAR(change["predicted_gain_seconds"], seconds - then, tolerance * std::max(seconds, then)) << change;
    ++checked;
  }
  return checked;
}

TEST(WhatIf, BalancingGainsWhatTheSlowRankHadInExcess) {
  for (const int rounds : {10, 1000}) {
    const json report = report_of(8, {planted(), "imbalance", std::to_string(rounds)});
    const json& best = report["what_if"]["changes"][0];
    EXPECT_EQ(best["change"], "balance the work before MPI_Allreduce at " + line_with("/* sum */"));
    EXPECT_NEAR(best["predicted_gain_seconds"], rounds * (5e-3 - 1.5e-3), rounds * 2e-5);
  }
}

TEST(WhatIf, AReplayOfTheWholeRunPredictsExactly) {
  EXPECT_GE(check_predictions(12, {planted(), "medley", "1"}, {"--ppn", "4", "--what-if", "full"}, 1e-4), 4);
}

TEST(WhatIf, ASampleOfARunWithoutCollectivesPredictsClosely) {
  const Words options = {"--ppn", "4", "--set", "scale.bandwidth=0.5"};
  EXPECT_LT(report_of(8, {planted(), "halo", "200"}, options)["what_if"]["replayed_share"], 0.5);
  EXPECT_GE(check_predictions(8, {planted(), "halo", "200"}, options, 0.03), 3);
}

TEST(WhatIf, ABadAlgorithmIsNamedWithABetterOne) {
  const Words options = {"--ppn", "1", "--algorithm", "allreduce=recursive_doubling"};
  const json changes = report_of(16, {planted(), "sums"}, options)["what_if"]["changes"];
  EXPECT_THAT(changes.dump(), HasSubstr("--algorithm allreduce="));
  EXPECT_GE(check_predictions(16, {planted(), "sums"}, options, 0.01), 3);
}

TEST(Replay, HasTheDiagnosisOfItsRun) {
  const TemporaryFolder folder;
  const json run = report_of(6, {planted(), "receive_spinning"}, {"--record", folder.path("run.rec")});
  const json replay = json::parse(run_tutti({"replay", folder.path("run.rec"), "--json"}).out);
  EXPECT_NEAR(replay["time"]["waiting"], run["time"]["waiting"], 1e-5);
  EXPECT_EQ(replay["causes"][0]["site"], line_with("/* relay */"));
  EXPECT_NEAR(seconds_of(replay["critical_path"]), replay["simulated_seconds"], 1e-9);
  EXPECT_TRUE(replay.contains("what_if"));
}

TEST(Summary, FitsAScreenEndsWithTheGainsAndRepeats) {
  const Words run = {"run", "-np", "12", "--ppn", "4", "--compute", "off"};
  const Words program = {planted(), "medley", "2"};
  const std::string summary = run_tutti(run + program).err;
  EXPECT_LE(std::ranges::count(summary, '\n'), 24) << summary;
  EXPECT_THAT(summary.substr(summary.rfind("\n\n")), StartsWith("\n\nPredicted by replaying"));
  EXPECT_EQ(run_tutti(run + program).err, summary);
  EXPECT_THAT(run_tutti(run + Words{"--what-if", "off"} + program).err, ::testing::Not(HasSubstr("Predicted")));
}

}  // namespace
}  // namespace tutti::testing
