#include "harness/harness.hpp"
#include "support/files.hpp"

namespace tutti::testing {
namespace {

using ::testing::HasSubstr;

class OneSided : public ::testing::Test {
 protected:
  Outcome run(const std::string& scenario, int ranks, const std::string& memory = "own",
              std::vector<std::string> words = {"--compute", "off"}) {
    const std::string platform = folder_.write("slow.toml", R"(version = 2
      node = {cores = 8}
      memory = {bandwidth = "10 GB/s", latency = "1 us"}
      adapter = {bandwidth = "100 MB/s", latency = "1 ms"}
      messages = {eager_limit = 1024})");
    words.insert(words.begin(), {"run", "-np", std::to_string(ranks), "--ppn", memory == "shared" ? "8" : "1",
                                 "--platform", platform});
    words.insert(words.end(), {build_path("tests/rank/window_scenarios"), scenario, memory});
    return run_tutti(words);
  }

  std::string failure(const std::string& scenario, int ranks) {
    const Outcome outcome = run(scenario, ranks);
    EXPECT_EQ(outcome.status, 1);
    return outcome.err;
  }

  TemporaryFolder folder_;
};

// A route has two adapters' latency, and 1 MB takes 10 ms.
TEST_F(OneSided, AccessesTakeARoundTripWhileTheTargetSleeps) {
  EXPECT_EQ(run("passive", 2).out, "lock 4 ms\nlocal 0 ms\nflush 4 ms\nget 14 ms\n");
}

class WindowSpin : public OneSided, public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {};

// 50 ms of sleep, and then six hops of 2 ms over the network or of next to nothing in shared memory.
TEST_P(WindowSpin, EndsOnTimeAndRepeats) {
  const auto& [loop, memory] = GetParam();
  const Outcome outcome = run(loop, 3, memory);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const double expected = memory == "shared" ? 0.050 : 0.062;
  EXPECT_NEAR(std::stod(outcome.out), expected + 0.0004, 0.0005);
  EXPECT_EQ(run(loop, 3, memory).out, outcome.out);
}

INSTANTIATE_TEST_SUITE_P(Each, WindowSpin,
                         ::testing::Combine(::testing::Values("bare", "yielding", "syncing", "flushing", "timing"),
                                            ::testing::Values("own", "shared")));

TEST_F(OneSided, ASpinThatCountsEnds) {
  const Outcome outcome = run("counting", 2);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_NEAR(std::stod(outcome.out), 0.058, 0.001);
}

TEST_F(OneSided, SpinsEndWithComputationMeasured) {
  for (const char* loop : {"bare", "counting", "syncing"}) {
    for (const char* memory : {"own", "shared"}) EXPECT_EQ(run(loop, 6, memory, {}).status, 0) << loop << memory;
  }
}

TEST_F(OneSided, ALockOvertakesRatherThanDeadlock) {
  const Outcome outcome = run("out_of_turn", 3);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(OneSided, DeadlocksNameLocksAndEpochs) {
  EXPECT_THAT(failure("crossed_locks", 2),
              HasSubstr("rank 0 is in MPI_Win_lock, waiting for a shared lock on rank 1 in "
                        "window 1 of 2 ranks, which is locked by rank 1"));
  const std::string report = failure("unmatched_epochs", 3);
  EXPECT_THAT(report, HasSubstr("in MPI_Win_wait, waiting for rank 2 to call MPI_Win_complete on window 1"));
  EXPECT_THAT(report, HasSubstr("in MPI_Win_complete, waiting for rank 2 to call MPI_Win_post on window 1"));
  EXPECT_THAT(report, HasSubstr("waiting for ranks 0-1 to call MPI_Win_fence on window 1"));
}

TEST_F(OneSided, MisuseIsNamed) {
  EXPECT_THAT(failure("no_epoch", 1), HasSubstr("MPI_Put: no epoch is open"));
  EXPECT_THAT(failure("past_the_end", 1), HasSubstr("bytes 999996 to 1000003 of rank 0, whose window has 1000000"));
  EXPECT_THAT(failure("detached", 1), HasSubstr("went to memory that rank 0 has not attached"));
}

TEST_F(OneSided, AppearsInTheTimeline) {
  const std::string timeline = folder_.path("timeline.json");
  ASSERT_EQ(run("passive", 2, "own", {"--compute", "off", "--trace", timeline}).status, 0);
  EXPECT_THAT(read_text_file(timeline, "timeline"),
              ::testing::ContainsRegex("\"MPI_Win_unlock\"[^}]*\"dur\":1[34][0-9][0-9][0-9]"));
}

TEST_F(OneSided, AReplayTakesAsLongAsTheRun) {
  const std::string recording = folder_.path("run.tutti");
  const auto summary = [](const Outcome& outcome) {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const std::string all = outcome.out + outcome.err;
    return all.substr(all.find("simulated time"), 30);
  };
  const Outcome run = run_tutti({"run", "-np", "3", "--ppn", "1", "--compute", "off", "--record", recording,
                                 build_path("tests/conformance/conformance"), "window_access"});
  EXPECT_EQ(summary(run_tutti({"replay", recording})), summary(run));
}

TEST(OneSidedInFortran, WorksInEachBinding) {
  const Outcome outcome = run_tutti({"run", "-np", "3", "--ppn", "3", build_path("tests/rank/fortran_windows")});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "passed\n");
}

}  // namespace
}  // namespace tutti::testing
