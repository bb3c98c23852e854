#include "harness/harness.hpp"
#include "support/files.hpp"

namespace tutti::testing {
namespace {

class MpiIo : public ::testing::Test {
 protected:
  Outcome run(const std::string& scenario, int ranks, const std::string& file, std::vector<std::string> words = {}) {
    const std::string platform = folder_.write("slow.toml", R"(version = 2
      node = {cores = 8}
      memory = {bandwidth = "10 GB/s", latency = "1 us"}
      adapter = {bandwidth = "10 GB/s", latency = "1 us"}
      messages = {eager_limit = 1024}
      storage = {bandwidth = "200 MB/s", rank_bandwidth = "100 MB/s", latency = "1 ms"})");
    words.insert(words.begin(), {"run", "-np", std::to_string(ranks), "--compute", "off", "--platform", platform});
    words.insert(words.end(), {build_path("tests/rank/file_scenarios"), scenario, file});
    return run_tutti(words);
  }

  TemporaryFolder folder_;
  std::string data_ = folder_.path("data");
};

TEST_F(MpiIo, RanksShareTheBandwidth) {
  EXPECT_EQ(run("write", 1, data_).out, "11.0 ms\n");
  EXPECT_EQ(run("write", 2, data_).out, "11.0 ms\n");
  EXPECT_EQ(run("write", 8, data_).out, "41.0 ms\n");
}

TEST_F(MpiIo, ANonBlockingAccessOverlaps) { EXPECT_EQ(run("overlap", 1, data_).out, "11.0 ms\n"); }

TEST_F(MpiIo, TheSharedPointerFollowsSimulatedTime) {
  EXPECT_EQ(run("shared", 6, data_).out, "102.0 ms\n");
  EXPECT_EQ(read_text_file(data_, "data"), "543210");
}

TEST_F(MpiIo, AFullDiskIsAnErrorAndAWarning) {
  const Outcome outcome = run("write", 1, "/dev/full");
  EXPECT_THAT(outcome.out, ::testing::StartsWith("no space\n"));
  EXPECT_THAT(outcome.err, ::testing::HasSubstr("MPI_File_write failed: cannot write '/dev/full': No space left"));
}

TEST_F(MpiIo, AReplayTakesAsLongAndTouchesNoFile) {
  const std::string recording = folder_.path("run.tutti");
  const auto time_in = [](const std::string& text) {
    const std::size_t start = text.find("simulated time");
    return text.substr(start, text.find(':', start) - start);
  };
  for (const char* scenario : {"write", "overlap", "shared"}) {
    const Outcome live = run(scenario, 4, data_, {"--record", recording});
    ASSERT_EQ(std::remove(data_.c_str()), 0) << live.err;
    const Outcome replay = run_tutti({"replay", recording});
    EXPECT_EQ(time_in(replay.out + replay.err), time_in(live.err)) << scenario;
    EXPECT_NE(std::remove(data_.c_str()), 0);
  }
}

TEST_F(MpiIo, AppearsInTheTimeline) {
  const std::string timeline = folder_.path("timeline.json");
  ASSERT_EQ(run("write", 2, data_, {"--trace", timeline}).status, 0);
  EXPECT_THAT(read_text_file(timeline, "timeline"),
              ::testing::ContainsRegex("\"MPI_File_write\"[^}]*\"dur\":1[01]..."));
}

}  // namespace
}  // namespace tutti::testing
