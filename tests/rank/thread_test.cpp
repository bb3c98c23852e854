#include <fstream>
#include <nlohmann/json.hpp>

#include "harness/harness.hpp"

namespace tutti::testing {
namespace {

using ::testing::HasSubstr;

Outcome run_threads(std::vector<std::string> words, const std::string& scenario, bool computes = false) {
  words.insert(words.begin(), {"run", "--ppn", "1", "--compute", computes ? "measured" : "off"});
  words.insert(words.end(), {build_path("tests/rank/thread_scenarios"), scenario});
  if (computes) words.emplace_back("work");
  return run_tutti(words);
}

double seconds_of_threads(const std::string& scenario, bool computes = false, const std::string& ranks = "2") {
  const Outcome outcome = run_threads({"-np", ranks}, scenario, computes);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return std::atof(outcome.out.c_str());  // NOLINT(cert-err34-c)
}

nlohmann::json json_at(const std::string& path) { return nlohmann::json::parse(std::ifstream(path)); }

TEST(Threads, PassConformance) {
  for (const char* compute : {"off", "measured"}) {
    const Outcome outcome =
        run_tutti({"run", "-np", "3", "--compute", compute, build_path("tests/conformance/conformance"), "threads"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("threads: passed"));
  }
}

class TwoSteps : public ::testing::TestWithParam<const char*> {};

TEST_P(TwoSteps, OfSleepAddUp) { EXPECT_NEAR(seconds_of_threads(GetParam()), 0.04, 2e-4); }
// Each step runs until the thread has used 20 ms of CPU time, whatever the machine's speed.
TEST_P(TwoSteps, OfWorkAddUp) { EXPECT_NEAR(seconds_of_threads(GetParam(), true, "1"), 0.04, 0.012); }

INSTANTIATE_TEST_SUITE_P(Threads, TwoSteps,
                         ::testing::Values("join", "semaphore", "condition", "mutex", "barrier", "openmp_barrier",
                                           "message", "openmp_message", "overlap"));

TEST(Threads, ShareTheRanksCores) {
  const Outcome outcome = run_threads({"-np", "1", "--set", "node.cores=1"}, "overlap", true);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_NEAR(std::stod(outcome.out), 0.08, 0.02);
}

TEST(Threads, ThatSpinOrWaitOutsideMpiAreNoDeadlock) {
  EXPECT_GT(seconds_of_threads("spin"), 0);
  EXPECT_GT(seconds_of_threads("spin", true), 0);
  EXPECT_GT(seconds_of_threads("wait_outside"), 0);
}

TEST(Threads, PollTimeOutAndAreCancelledInSimulatedTime) {
  EXPECT_NEAR(seconds_of_threads("poll"), 0.02, 5e-4);
  EXPECT_NEAR(seconds_of_threads("time_out"), 3600, 1e-3);
  EXPECT_NEAR(seconds_of_threads("yield"), 0.04, 2e-4);
  EXPECT_NEAR(seconds_of_threads("cancel"), 0.02, 1e-4);
}

TEST(Threads, MayUseTheIdsOfEarlierOnes) { EXPECT_NEAR(seconds_of_threads("reuse"), 0.6, 1e-4); }

TEST(Threads, RepeatExactlyWithComputationOff) {
  EXPECT_EQ(seconds_of_threads("stream", false, "3"), seconds_of_threads("stream", false, "3"));
}

TEST(Threads, AreNamedInADeadlock) {
  const Outcome outcome = run_threads({"-np", "2"}, "deadlock");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("thread 0 is in sem_wait"));
  EXPECT_THAT(outcome.err, HasSubstr("thread 1 is in MPI_Recv, waiting for a message from rank 1 (tag 0"));
}

TEST(Threads, AreReplayedAndHaveTracksInTheTimeline) {
  const TemporaryFolder folder;
  for (const char* scenario : {"message", "stream", "semaphore"}) {
    const Outcome live = run_threads({"-np", "2", "--record", folder.path("run"), "--report", folder.path("live.json"),
                                      "--trace", folder.path("timeline.json")},
                                     scenario);
    ASSERT_EQ(live.status, 0) << live.err;
    EXPECT_THAT(json_at(folder.path("timeline.json")).dump(), HasSubstr("rank 1, thread 1"));
    const Outcome replay = run_tutti({"replay", folder.path("run"), "--report", folder.path("replay.json")});
    ASSERT_EQ(replay.status, 0) << replay.err;
    EXPECT_NEAR(json_at(folder.path("replay.json"))["simulated_seconds"],
                json_at(folder.path("live.json"))["simulated_seconds"], 1e-5)
        << scenario;
  }
}

}  // namespace
}  // namespace tutti::testing
