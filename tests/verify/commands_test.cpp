#include <nlohmann/json.hpp>

#include "collective/spec.hpp"
#include "harness/harness.hpp"
#include "support/files.hpp"

namespace tutti {
namespace {

using testing::Outcome;
using testing::run_tutti;

class QuickSweep : public ::testing::TestWithParam<std::string_view> {};

TEST_P(QuickSweep, FindsNoFault) {
  const Outcome outcome = run_tutti({"verify", std::string(GetParam()), "--quick", "--json"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  const auto report = nlohmann::json::parse(outcome.out);
  EXPECT_GT(report.at("checked").get<int>(), 100);
  EXPECT_EQ(report.at("failures").dump(2), "[]");
}

INSTANTIATE_TEST_SUITE_P(Collectives, QuickSweep, ::testing::ValuesIn(collective_names));

TEST(VerifyCommand, TakesAnAlgorithmInEitherSpelling) {
  const Outcome bare = run_tutti({"verify", "allreduce", "--algorithm", "smpi:rdb", "--quick"});
  EXPECT_THAT(bare.out, ::testing::HasSubstr("recursive_doubling"));
  EXPECT_EQ(bare.out, run_tutti({"verify", "--algorithm", "allreduce=recursive_doubling", "--quick"}).out);
}

TEST(VerifyCommand, RefusesWhatItCannotCheck) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> refusals = {
      {{"verify", "allreduc"}, "unknown collective"},
      {{"verify", "allreduce", "--algorithm", "nothing"}, "unknown allreduce algorithm"},
      {{"verify", "allreduce", "--algorithm", "native"}, "names no algorithm"},
      {{"verify", "bcast", "--algorithm", "allreduce=ring"}, "not for bcast"},
      {{"verify", "--algorithm", "ring"}, "name the collective"}};
  for (const auto& [words, message] : refusals) {
    const Outcome outcome = run_tutti(words);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, ::testing::HasSubstr(message));
  }
}

TEST(HelpCommand, IsTheHelpOption) {
  EXPECT_THAT(run_tutti({"help"}).out, ::testing::HasSubstr("Each command has its own --help"));
  EXPECT_THAT(run_tutti({"help", "verify"}).out, ::testing::HasSubstr("--quick"));
  EXPECT_EQ(run_tutti({"help"}).out, run_tutti({"--help"}).out);
  EXPECT_EQ(run_tutti({"help", "verify"}).out, run_tutti({"verify", "--help"}).out);
}

TEST(PlatformCommand, IgnoresNoOption) {
  EXPECT_EQ(run_tutti({"platform", "infiniband", "--platform", "ethernet"}).status, 2);
  EXPECT_EQ(run_tutti({"platform", "infiniband", "--source", "--json"}).status, 2);
  EXPECT_EQ(run_tutti({"platform", "--hostfile", "absent"}).status, 2);
}

TEST(ListCommand, PrintsNamesAndAliasesThatAreAcceptedBack) {
  const auto entries = nlohmann::json::parse(run_tutti({"list", "--json"}).out);
  EXPECT_GE(entries.size(), all_collectives.size());
  for (const auto& entry : entries) {
    const Collective collective = parse_collective(entry.at("collective").get<std::string>());
    const Spec named = parse_spec(collective, entry.at("name").get<std::string>());
    for (const auto& alias : entry.at("aliases")) {
      EXPECT_EQ(parse_spec(collective, alias.get<std::string>()).algorithm, named.algorithm) << alias;
    }
  }
}

TEST(ListCommand, ShowsOneCollectiveInFull) {
  const std::string text = run_tutti({"list", "MPI_Allreduce"}).out;
  EXPECT_THAT(text, ::testing::HasSubstr("smpi:rdb"));
  EXPECT_THAT(text, ::testing::HasSubstr("a commutative operation"));
  EXPECT_EQ(run_tutti({"list", "nothing"}).status, 2);
}

TEST(ListCommand, MatchesTheReferencePage) {
  const bool is_current =
      run_tutti({"list", "--markdown"}).out == read_text_file(testing::source_path("docs/algorithms.md"), "page");
  EXPECT_TRUE(is_current) << "run: build/bin/tutti list --markdown > docs/algorithms.md";
}

}  // namespace
}  // namespace tutti
