#include "harness/harness.hpp"
#include "report/profile_json.hpp"

namespace tutti::testing {
namespace {

std::string sample_profile() {
  report::Profile profile{.ranks = 2, .selector = "intel", .simulated_seconds = 1.5};
  profile.add({Collective::bcast, "binomial", "", 2, 2, 3, 24, 0.5});
  return report::profile_json(profile);
}

TEST(ProfileFile, IsReadBack) {
  const TemporaryFolder folder;
  EXPECT_EQ(report::profile_json(report::read_profile(folder.write("run.json", sample_profile()))), sample_profile());
}

TEST(Summary, DoubtsComputationOnABusyHostOnlyWhereThatMattersToTheRun) {
  const auto note = [](Seconds stolen, Seconds run) {
    return report::computation_note({.ranks = 10, .simulated_seconds = run, .computation = {{10, 0, 0, 1, 1, stolen}}});
  };
  EXPECT_THAT(note(2, 2), ::testing::HasSubstr("host was too noisy"));
  EXPECT_THAT(note(0.5, 2), ::testing::EndsWith("as noise\n"));
  EXPECT_THAT(note(10, 10), ::testing::EndsWith("as noise\n"));
}

TEST(Summary, DoubtsComputationOnlyWhereThatMattersToTheRun) {
  const auto note = [](Seconds discounted, Seconds cold, Seconds run) {
    return report::computation_note(
        {.ranks = 10, .simulated_seconds = run, .computation = {{10, discounted, cold, 1, 1}}});
  };
  EXPECT_THAT(note(4, 0, 1), ::testing::HasSubstr("too noisy"));
  EXPECT_THAT(note(1, 4, 1), ::testing::HasSubstr("cold caches"));
  EXPECT_THAT(note(1, 1, 1), ::testing::EndsWith("10% of their CPU time was discounted as noise\n"));
  EXPECT_THAT(note(4, 4, 100), ::testing::EndsWith("as noise\n"));
}

TEST(ProfileFile, FaultsAreNamed) {
  const TemporaryFolder folder;
  const auto with = [&](const std::string& good, const std::string& bad) {
    std::string text = sample_profile();
    text.replace(text.find(good), good.size(), bad);
    return [path = folder.write("run.json", text)] { report::read_profile(path); };
  };
  for (const char* ranks : {"2.5", "4294967298", "0", "null", "\"two\""}) {
    EXPECT_THAT(with("2,", ranks + std::string(",")), refuses_with("run.json: 'ranks' must be a whole number"));
  }
  EXPECT_THAT(with("bcast", "bcst"), refuses_with("run.json: unknown collective"));
  EXPECT_THAT(with("sizes", "size"), refuses_with("'sizes' not found"));
  EXPECT_THAT(with("1.5", std::string(500'000, '[') + std::string(500'000, ']')), refuses_with("at most 64 deep"));
}

}  // namespace
}  // namespace tutti::testing
