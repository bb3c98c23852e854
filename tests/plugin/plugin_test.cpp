#include <filesystem>
#include <nlohmann/json.hpp>

#include "harness/harness.hpp"
#include "support/files.hpp"

namespace tutti::testing {
namespace {

using ::testing::HasSubstr;
using Words = std::vector<std::string>;

// One test, because installing and compiling take most of its time.
TEST(Plugin, MadeWithAnInstallationAppearsInEveryCommand) {
  const TemporaryFolder folder;
  const Outcome installed = run_command({TUTTI_CMAKE, "--install", build_path(""), "--prefix", folder.path("usr")});
  ASSERT_EQ(installed.status, 0) << installed.err;
  const std::string program = folder.path("usr/bin/tutti");
  const std::string plugin = folder.path("my own.so");
  const Outcome compiled =
      run_command({program, "plugin", folder.path("usr/share/tutti/examples/plugin/my_algorithms.cpp"), "-o", plugin});
  ASSERT_EQ(compiled.status, 0) << compiled.err;

  const auto says = [&](Words words, const Words& launcher = {}) {
    words.insert(words.begin() + 1, {"--plugin", plugin});
    words.insert(words.begin(), program);
    words.insert(words.begin(), launcher.begin(), launcher.end());
    const Outcome outcome = run_command(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out + outcome.err;
  };
  EXPECT_THAT(says({"list", "bcast"}), HasSubstr("relay"));
  EXPECT_THAT(says({"verify", "allreduce", "--algorithm", "via_last_rank", "--quick"}), HasSubstr(" 0 failed"));

  // With a lane for each rank, the root sends to all of them itself.
  const auto rows = nlohmann::json::parse(
      says({"bench", "bcast", "-np", "9", "--bytes", "1MiB", "--algorithm", "relay(fanout=8)", "--traffic", "--json"}));
  ASSERT_EQ(rows[0]["traffic"].size(), 8U);
  for (const auto& pair : rows[0]["traffic"]) EXPECT_EQ(pair["from"], 0);

  const std::string rules = folder.path("rules.toml");
  says({"tune", "allreduce", "-np", "4", "--ppn", "4", "--bytes", "8", "--candidates", "via_last_rank", "--everywhere",
        "-o", rules});
  EXPECT_THAT(read_text_file(rules, "rules"), HasSubstr("via_last_rank"));
  const std::string solver = build_path("examples/conjugate_gradient");
  const std::string recording = folder.path("run.rec");
  EXPECT_THAT(says({"run", "-np", "4", "--selector", rules, "--record", recording, solver, "16"}),
              HasSubstr("via_last_rank"));
  EXPECT_THAT(says({"replay", recording}), HasSubstr("via_last_rank"));
  says({"sweep", "-np", "2,4", "--selector", rules, solver, "16"});

  if (TUTTI_SANITIZED) return;  // an MPI program cannot load the sanitizer's runtime late
  const Words launcher = {"env", "UCX_TLS=self,sm", "mpiexec.mpich", "-launcher", "fork", "-iface", "lo", "-np", "2"};
  EXPECT_THAT(says({"exec", "--algorithm", "allreduce=via_last_rank", solver, "16"}, launcher),
              HasSubstr("via_last_rank"));
  EXPECT_THAT(
      says({"measure", "allreduce", "--bytes", "64", "--candidates", "via_last_rank", "--budget", "0"}, launcher),
      ::testing::ContainsRegex("allreduce +64 B .* via_last_rank"));
}

TEST(Plugin, IsHeldToTheCollectivesResult) {
  const Outcome outcome = run_tutti(
      {"verify", "bcast", "--plugin", build_path("tests/plugin/faulty.so"), "--algorithm", "forgetful", "--quick"});
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("forgetful"));
}

TEST(Plugin, IsRefusedByName) {
  const auto refusal = [](const Words& files, const std::string& fault = "") {
    Words words = {"env", "FAULT=" + fault, build_path("bin/tutti"), "list"};
    for (const std::string& file : files) words.insert(words.end(), {"--plugin", file});
    const Outcome outcome = run_command(words);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(std::filesystem::path(files.back()).filename()));
    return outcome.err;
  };
  const TemporaryFolder folder;
  const std::string faulty = build_path("tests/plugin/faulty.so");
  EXPECT_THAT(refusal({build_path("tests/plugin/libolder_plugin.so")}), HasSubstr("built for Tutti 0.0.7"));
  EXPECT_THAT(refusal({folder.path("missing.so")}), HasSubstr("No such file"));
  EXPECT_THAT(refusal({folder.write("text.so", "int main() {}")}), HasSubstr("not a plug-in"));
  EXPECT_THAT(refusal({build_path("lib/tutti/libtutti_exec.so")}), HasSubstr("not a plug-in"));
  EXPECT_THAT(refusal({faulty}, "clash"), HasSubstr("'binomial' is taken"));
  EXPECT_THAT(refusal({faulty}, "capitals"), HasSubstr("lower-case"));
  EXPECT_THAT(refusal({faulty}, "bodiless"), HasSubstr("no body"));
  EXPECT_THAT(refusal({faulty}, "endless"), HasSubstr("declared earlier"));
  std::filesystem::copy(faulty, folder.path("copy.so"));
  EXPECT_THAT(refusal({faulty, folder.path("copy.so")}), HasSubstr("'forgetful' is taken"));
  std::filesystem::resize_file(folder.path("copy.so"), 8192);
  EXPECT_THAT(refusal({folder.path("copy.so")}), HasSubstr("cut short"));
}

}  // namespace
}  // namespace tutti::testing
