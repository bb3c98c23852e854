#include "world/scenario.hpp"

namespace tutti::testing {
namespace {

std::string failure_of(int ranks, const Words& program, int status = 1, const Words& options = {}) {
  const Outcome outcome = run_scenario(ranks, program, options);
  EXPECT_EQ(outcome.status, status) << outcome.err;
  return outcome.err;
}

TEST(Deadlock, NamesWhoWaitsForWhom) {
  const Outcome outcome = run_scenario(2, {"receive_ring"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "last words\n");
  EXPECT_THAT(outcome.err,
              HasSubstr("rank 0 is in MPI_Recv, waiting for a message from rank 1 (tag 7, MPI_COMM_WORLD)"));
  EXPECT_THAT(failure_of(2, {"send_ring"}, 1, {"--compute", "measured"}),
              HasSubstr("rank 1 is in MPI_Send, waiting for rank 0 to receive its message (tag 3, MPI_COMM_WORLD)"));
}

TEST(Deadlock, GroupsManyRanks) {
  EXPECT_THAT(failure_of(100, {"receive_ring"}),
              HasSubstr("ranks 0-99 are in MPI_Recv, waiting for a message from the rank 1 below"));
}

TEST(Deadlock, PointsAtAMessageThatDoesNotMatch) {
  EXPECT_THAT(failure_of(2, {"wrong_tag"}),
              HasSubstr("(tag 6, MPI_COMM_WORLD); a message from rank 0 (tag 5, MPI_COMM_WORLD) is unmatched"));
}

TEST(Deadlock, NamesWhoIsMissingFromACollective) {
  EXPECT_THAT(
      failure_of(6, {"missed_barrier"}),
      HasSubstr("ranks 0, 4 are in MPI_Barrier, waiting for rank 2 to call MPI_Barrier on communicator 1 of 3 ranks"));
}

TEST(Deadlock, IsFoundInAPollingLoop) {
  EXPECT_THAT(failure_of(2, {"poll_forever"}, 1, {"--poll-limit", "1000"}),
              HasSubstr("rank 0 is in MPI_Iprobe, waiting for a message from rank 1 (tag 4"));
}

TEST(Mismatch, IsNamedWithItsRank) {
  EXPECT_THAT(failure_of(4, {"other_collective"}), HasSubstr("rank 0 calls MPI_Bcast, but rank 1 calls MPI_Barrier"));
  EXPECT_THAT(failure_of(4, {"other_root"}), HasSubstr("with root 0, but rank 2 calls MPI_Bcast with root 1"));
  EXPECT_THAT(failure_of(4, {"other_size"}), HasSubstr("with 4 bytes, but rank 3 calls MPI_Allreduce with 8 bytes"));
  EXPECT_THAT(failure_of(4, {"other_operation"}), HasSubstr("mismatched operations"));
  EXPECT_THAT(failure_of(4, {"other_counts"}), HasSubstr("rank 2 sends 12 bytes where rank 0 expects 4"));
  EXPECT_THAT(failure_of(4, {"lone_bcast"}), HasSubstr("rank 0 called MPI_Bcast, but ranks 1-3 reached MPI_Finalize"));
}

TEST(Failure, TruncationNamesTheRank) {
  const Outcome outcome = run_scenario(2, {"truncation"});
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, ::testing::AllOf(HasSubstr("rank 1"), HasSubstr("truncat")));
}

TEST(Failure, EndsTheRunWithTheRanksStatus) {
  EXPECT_THAT(failure_of(4, {"crash"}, 128 + 11), HasSubstr("rank 2 was killed by signal 11"));
  EXPECT_THAT(failure_of(4, {"leave", "0"}, 1), HasSubstr("rank 1 exited with status 0 without calling MPI_Finalize"));
  EXPECT_THAT(failure_of(4, {"leave", "7"}, 7), HasSubstr("rank 1 exited with status 7"));
  EXPECT_THAT(failure_of(2, {"give_up", "5"}, 5), HasSubstr("rank 1: "));
  EXPECT_THAT(failure_of(4, {"fail_at_the_end"}, 3), HasSubstr("rank 1 exited with status 3 after MPI_Finalize"));
}

TEST(Failure, ClosingTuttisFilesIsNamed) {
  EXPECT_THAT(failure_of(2, {"close_files"}), HasSubstr("rank 0: the program closed a file"));
}

TEST(Failure, AScribblingRankIsReported) {
  for (int seed = 1; seed <= 4; ++seed) {
    const Outcome outcome = run_scenario(4, {"scribble", std::to_string(seed)});
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("overwrote the memory of its MPI library")) << "seed " << seed;
  }
}

TEST(Failure, LeavesTheReportAndTimelineSoFarMarkedAsPartial) {
  const TemporaryFolder folder;
  const Words outputs = {"--report", folder.write("report.json", "earlier"), "--trace", folder.path("trace.json")};
  failure_of(4, {"crash"}, 128 + 11, outputs);
  EXPECT_EQ(json_file(folder.path("report.json"))["partial"], true);
  EXPECT_EQ(json_file(folder.path("trace.json"))["partial"], true);
  failure_of(4, {"fail_at_the_end"}, 3, outputs);
  EXPECT_EQ(json_file(folder.path("report.json"))["partial"], false);
  EXPECT_EQ(json_file(folder.path("trace.json"))["partial"], false);
}

TEST(Failure, LeavesNoProcessBehind) {
  const Outcome outcome = run_command({"python3", source_path("tests/acceptance/kill_at_random.py"), build_path(""),
                                       "--ranks-killed", "4", "--engines-killed", "4"});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

}  // namespace
}  // namespace tutti::testing
