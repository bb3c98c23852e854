#include "harness/harness.hpp"

namespace tutti::testing {
namespace {

Outcome run_steps(const std::string& steps) {
  return run_tutti({"run", "-np", "3", "--compute", "off", build_path("tests/rank/session_scenarios"), steps});
}

void expect_steps_print(const std::string& steps, const std::string& text) {
  const Outcome outcome = run_steps(steps);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, text);
}

void expect_steps_fail(const std::string& steps, const std::string& message) {
  const Outcome outcome = run_steps(steps);
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, ::testing::HasSubstr(message));
}

TEST(Sessions, NeedNoInitAndMayStartAgain) { expect_steps_print("ss", "3 ranks, 0 0\n3 ranks, 0 0\n"); }

TEST(Sessions, MayComeBeforeAndAfterTheWorldModel) {
  expect_steps_print("sibsf", "3 ranks, 0 0\n3 ranks, 1 0\n");
  expect_steps_print("ibfs", "3 ranks, 1 1\n");
}

TEST(Sessions, MisuseIsNamed) {
  expect_steps_fail("ob", "MPI_Barrier: the communicator is invalid");
  expect_steps_fail("o", "without calling MPI_Finalize");
  expect_steps_fail("of", "MPI_Finalize: called before MPI_Init");
}

TEST(GeneralisedRequests, AnotherThreadMayCompleteOne) { expect_steps_print("itf", ""); }
TEST(GeneralisedRequests, AWaitThatCannotEndIsNamed) { expect_steps_fail("iwf", "MPI_Wait: the wait would never end"); }

TEST(Fortran, FilesSessionsAndRequestsWorkInEachBinding) {
  const TemporaryFolder folder;
  const Outcome outcome =
      run_tutti({"run", "-np", "3", build_path("tests/rank/fortran_bindings"), folder.path("data")});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

}  // namespace
}  // namespace tutti::testing
