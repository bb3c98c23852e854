#include <csignal>

#include "world/scenario.hpp"

namespace tutti::testing {
namespace {

using ::testing::AllOf;

std::string pitfalls() { return build_path("tests/world/pitfalls"); }

Outcome run_pitfall(int ranks, const std::string& name, int number = 0, const Words& options = {"--compute", "off"}) {
  return run_tutti(Words{"run", "-np", std::to_string(ranks)} + options +
                   Words{pitfalls(), name, std::to_string(number)});
}

double measured_number(int ranks, const std::string& name, int number = 0, const Words& options = {}) {
  const Outcome outcome = run_pitfall(ranks, name, number, options);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return std::stod(outcome.out);
}

// Runs a line of the shell, in which $0 is tutti and $1 the program.
Outcome run_in_shell(const std::string& line, const std::string& more = "") {
  return run_command({"sh", "-c", line, build_path("bin/tutti"), pitfalls(), more});
}

// At 100 ns a poll, none of these would end within the test's time limit.
TEST(Polling, CrossesAnHourInEveryKindOfLoop) {
  for (const std::string compute : {"off", "measured"}) {
    for (const int way : {0, 1, 3, 4})
      EXPECT_EQ(run_pitfall(2, "long_wait", way, {"--compute", compute}).out, "360\n") << way;
    EXPECT_NEAR(measured_number(2, "spin_on_clock", 3000, {"--compute", compute}), 300, 1);
  }
  EXPECT_EQ(run_pitfall(2, "long_wait", 2).out, "360\n");
  EXPECT_EQ(run_pitfall(1, "spin_on_clock", 3000).out, "300 0\n");
}

TEST(Polling, CostsTheSameEveryTimeAndEndsNoBoundedLoop) {
  const TemporaryFolder folder;
  EXPECT_EQ(run_pitfall(2, "bounded_polls", 1'000'000).out, "0.1000\n");
  EXPECT_EQ(run_pitfall(2, "bounded_polls", 10'000, {"--compute", "off", "--platform", write_flat_cluster(folder)}).out,
            "0.0010\n");
}

TEST(Polling, ForWhatNeverComesIsNoted) {
  const TemporaryFolder folder;
  const Outcome outcome = run_in_shell(
      R"("$0" run -np 2 "$1" poll_forever 2>"$2" & until grep -q 'tag 4' "$2"; do sleep 0.1; done; kill $!; wait $!; cat "$2")",
      folder.path("err"));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("ranks have only polled"),
                                 HasSubstr("ranks 0-1 are in MPI_Iprobe, waiting for a message from rank 0 (tag 4")));
}

TEST(Cost, WaitsomeTakesManyRequestsAtOnce) {
  EXPECT_LT(measured_number(2, "wait_for_some", 40'000, {"--compute", "off"}), 200);
}

TEST(Cost, AProducerFarAheadIsHeldBackUnlessThatWouldDeadlock) {
  EXPECT_EQ(run_pitfall(2, "producer", 0).out, "10\n");
  EXPECT_EQ(run_pitfall(2, "producer", 1).out, "0\n");
}

TEST(Output, LinesAreWholeAndComeOnce) {
  const Outcome outcome = run_pitfall(5, "print_in_parts", 0, {"--quiet"});
  for (const std::string& text : {outcome.out, outcome.err}) {
    std::map<std::string, int> counts;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) ++counts[line];
    EXPECT_EQ(counts.size(), 5U);
    EXPECT_EQ(counts["rank 3 says hello"], 2000);
  }
}

TEST(Output, SurvivesACrashAForkAndADeadlock) {
  for (const int signal : {0, SIGABRT, SIGKILL})
    EXPECT_EQ(run_pitfall(1, "last_words", signal).out, "one line\nand a half");
  const TemporaryFolder folder;
  EXPECT_EQ(run_in_shell(R"("$0" run -np 2 "${1%/*}/stuck" >"$2"; cat "$2")", folder.path("log")).out,
            "about to receive\nabout to receive\n");
}

TEST(Output, ThatCannotBeWrittenFailsTheRun) {
  const Outcome outcome = run_in_shell(R"("$0" run -np 1 "$1" last_words >/dev/full)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write the program's output"));
}

TEST(Output, ReachesMoreRanksThanThereAreDescriptors) {
  const Outcome outcome = run_in_shell(R"(ulimit -n 150; "$0" run -np 40 --compute off "$1" cancel_a_send)");
  EXPECT_EQ(std::ranges::count(outcome.out, '1'), 40) << outcome.err;
}

TEST(Ending, ASignalLeavesTheOutputAndSaysWhereTheRanksWere) {
  const TemporaryFolder folder;
  const Outcome outcome =
      run_in_shell(R"(ENGINE=$$ exec "$0" run -np 2 --report "$2" "$1" stop_the_engine)", folder.path("r.json"));
  EXPECT_EQ(outcome.status, 128 + SIGTERM);
  EXPECT_EQ(outcome.out, "so far\n");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("rank 0 is running"), HasSubstr("rank 1 is in MPI_Recv")));
  EXPECT_EQ(json_file(folder.path("r.json"))["partial"], true);
}

TEST(Ending, FinalizeSynchronises) { EXPECT_EQ(run_pitfall(3, "finalize_early").out, "before\nbefore\nafter 1\n"); }

TEST(Ending, NamesWhatWasLeftUndone) {
  const Outcome outcome = run_pitfall(2, "loose_ends");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err,
              HasSubstr("rank 1: mismatched datatypes: a message was sent as MPI_INT but received as MPI_FLOAT"));
  EXPECT_THAT(outcome.err, HasSubstr("rank 1: a message from rank 0 (tag 2, MPI_COMM_WORLD) was never received"));
  EXPECT_THAT(outcome.err, HasSubstr("ranks 0-1: a request of MPI_Irecv was never completed"));
  EXPECT_THAT(run_scenario(4, {"mixed"}).err, ::testing::Not(HasSubstr("warning")));
}

TEST(Mismatch, OfBlockingTypesAndOrder) {
  EXPECT_THAT(run_pitfall(2, "crossed_calls", 0).err,
              HasSubstr("mismatched collectives on MPI_COMM_WORLD: rank 0 calls MPI_Ibarrier"));
  EXPECT_THAT(run_pitfall(2, "other_type").err, HasSubstr("mismatched datatypes"));
  const Outcome reordered = run_pitfall(2, "crossed_calls", 1);
  EXPECT_EQ(reordered.status, 0);
  EXPECT_THAT(reordered.err, HasSubstr("came in another order"));
  EXPECT_EQ(run_pitfall(3, "sizes_with_errors_returned").out, "error\n");
}

TEST(Summary, CountsNeighbourhoodCallsAndSharesOverlappedTime) {
  const TemporaryFolder folder;
  run_pitfall(4, "overlapped_and_neighbours", 0, {"--compute", "off", "--report", folder.path("r.json")});
  const auto uses = json_file(folder.path("r.json"))["collectives"];
  ASSERT_EQ(uses.size(), 2U);
  EXPECT_NEAR(uses[0]["seconds"], 0.075, 1e-4);
  EXPECT_EQ(uses[1]["collective"], "neighbor_alltoall");
  EXPECT_EQ(uses[1]["calls"], 3);
}

TEST(Run, TellsScriptsTheirRankAndKeepsTheProgramsArguments) {
  EXPECT_EQ(
      run_in_shell(
          R"("$0" run -np 11 --compute off sh -c 'echo $PMI_RANK $1; exec "$0" overlap >/dev/null' "$1" --log=a.threshold.txt)")
          .out.substr(9 * 24),
      "9 --log=a.threshold.txt\n10 --log=a.threshold.txt\n");
}

TEST(Run, RefusesOutputsThatWouldReplaceSomething) {
  const TemporaryFolder folder;
  const std::string platform = write_flat_cluster(folder);
  for (const Words& options :
       {Words{"--platform", platform, "--report", platform}, Words{"--trace", pitfalls()},
        Words{"--report", folder.path("o"), "--trace", folder.path("o")}, Words{"--trace-file", folder.path("t")}}) {
    EXPECT_EQ(run_pitfall(1, "overlap", 0, options).status, 2) << options[1];
  }
}

TEST(Computation, CountsOtherThreadsAndUserOperations) {
  for (const int way : {0, 1, 3})
    EXPECT_THAT(measured_number(1, "worker", way), AllOf(::testing::Gt(0.03), ::testing::Lt(way == 3 ? 0.06 : 0.08)))
        << way;
  EXPECT_GT(measured_number(4, "worker", 2), 0.03);
  EXPECT_GT(measured_number(2, "costly_operation"), 0.049);
  EXPECT_NEAR(measured_number(2, "costly_operation", 0, {"--cpu-speed", "10"}), 0.006, 0.0015);
}

TEST(Computation, ChargesPackingAndTheCoreThatOverlapNeeds) {
  const Words off = {"--compute", "off"};
  EXPECT_GT(measured_number(2, "strided", 8, off), 2 * measured_number(2, "strided", 1, off));
  EXPECT_GT(measured_number(2, "overlap", 20), 0.2 * measured_number(2, "overlap", 0, off));
}

TEST(Recording, ReplaysToTheRunsTimeOrIsRefused) {
  const TemporaryFolder folder;
  const Words recorded = {"--compute", "off", "-trace-ti", "-trace-file", folder.path("t.txt")};
  EXPECT_THAT(run_pitfall(2, "awkward_to_record", 4, recorded).err, HasSubstr("no trace was written"));
  EXPECT_FALSE(std::filesystem::exists(folder.path("t.txt")));
  for (const int way : {0, 1, 2, 3}) {
    ASSERT_EQ(run_pitfall(2, "awkward_to_record", way, recorded).status, 0) << way;
    run_tutti({"run", "-replay", folder.path("t.txt"), "--report", folder.path("r.json")});
    EXPECT_NEAR(json_file(folder.path("r.json"))["simulated_seconds"], 0.2, 1e-4) << way;
  }
}

}  // namespace
}  // namespace tutti::testing
