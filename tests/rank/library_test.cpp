#include <cstdlib>
#include <map>
#include <set>
#include <sstream>

#include "harness/harness.hpp"
#include "support/files.hpp"

namespace tutti::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

std::string name_of_case(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

void expect_conformance(std::vector<std::string> options) {
  options.insert(options.begin(), "run");
  options.push_back(build_path("tests/conformance/conformance"));
  const Outcome outcome = run_tutti(options);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("collectives: passed"), HasSubstr("errors: passed")));
}

class ConformanceUnderSelector : public ::testing::TestWithParam<std::string> {};

TEST_P(ConformanceUnderSelector, Passes) {
  expect_conformance({"-np", "6", "--ppn", "2", "--compute", "off", "--selector", GetParam()});
}

INSTANTIATE_TEST_SUITE_P(Each, ConformanceUnderSelector,
                         ::testing::Values("tutti", "mvapich2", "intel", "openmpi", "openmpi5", "mpich"), name_of_case);

TEST(Conformance, PassesOnOneRank) { expect_conformance({"-np", "1"}); }
TEST(Conformance, PassesWithComputationMeasured) { expect_conformance({"-np", "5", "--ppn", "3"}); }

Outcome run_scenario(const std::string& name) {
  return run_tutti({"run", "-np", "2", "--compute", "off", build_path("tests/rank/rank_scenarios"), name});
}

class SoundScenario : public ::testing::TestWithParam<std::string> {};

TEST_P(SoundScenario, Succeeds) {
  const Outcome outcome = run_scenario(GetParam());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

INSTANTIATE_TEST_SUITE_P(Each, SoundScenario,
                         ::testing::Values("clocks", "timed_waits", "descriptor_waits", "threads", "children",
                                           "steady_state", "persistent_out_of_order", "tight_ring"),
                         name_of_case);

std::string failure_of(const std::string& scenario) {
  const Outcome outcome = run_scenario(scenario);
  EXPECT_NE(outcome.status, 0);
  return outcome.err;
}

TEST(Errors, TruncationNamesRanksSizesAndTag) {
  EXPECT_THAT(failure_of("truncation"),
              AllOf(HasSubstr("rank 1"), HasSubstr("MPI_Recv"), HasSubstr("from rank 0 with tag 77"),
                    HasSubstr("40 bytes"), HasSubstr("12 bytes")));
}

TEST(Errors, NameTheCallAndTheCause) {
  EXPECT_THAT(failure_of("overflow"), AllOf(HasSubstr("MPI_Bcast_c"), HasSubstr("overflows 64 bits")));
  EXPECT_THAT(failure_of("freed_communicator"),
              HasSubstr("MPI_Barrier: the communicator is invalid or has been freed"));
  EXPECT_THAT(failure_of("before_init"), HasSubstr("MPI_Comm_rank: called before MPI_Init"));
  EXPECT_THAT(failure_of("after_finalize"), HasSubstr("MPI_Barrier: called after MPI_Finalize"));
}

TEST(Errors, AnUnsupportedCallIsNamedEvenIfErrorsAreReturned) {
  const auto names_it = HasSubstr("MPIX_Comm_revoke: this function is not supported");
  EXPECT_THAT(failure_of("unsupported"), names_it);
  const Outcome returned =
      run_tutti({"run", "-np", "2", build_path("tests/rank/rank_scenarios"), "unsupported_returning"});
  EXPECT_NE(returned.status, 0);
  EXPECT_EQ(returned.out, "carried on\ncarried on\n");
  for (const char* call : {"MPIX_Comm_revoke: this", "MPIX_Comm_failure_ack: this"}) {
    EXPECT_THAT(returned.err, HasSubstr(call));
    EXPECT_EQ(returned.err.find(call), returned.err.rfind(call));
  }
}

TEST(Errors, AProgramThatIgnoresAnUnsupportedCallIsStopped) {
  EXPECT_THAT(failure_of("ignored_failure"), HasSubstr("null handle after MPIX_Comm_shrink has failed"));
  EXPECT_THAT(failure_of("endless_retries"), HasSubstr("tried an unsupported function 1000 times"));
}

TEST(Library, DoesAsMpichWhereTheStandardLeavesAChoice) {
  const std::string program = build_path("tests/rank/like_mpich");
  const Outcome real = run_command({program});
  ASSERT_THAT(real.out, ::testing::EndsWith("end\n")) << real.err;
  EXPECT_EQ(run_tutti({"run", "-np", "1", program}).out, real.out);
}

TEST(ProfilingTool, SeesEachOfTheProgramsCallsOnce) {
  const std::string twice = "barriers 1, allreduces 0\nbarriers 1, allreduces 0\n";
  EXPECT_EQ(run_tutti({"run", "-np", "2", build_path("tests/rank/profiled_scenarios"), "profiled"}).out, twice);
  EXPECT_EQ(run_tutti({"run", "-np", "2", build_path("tests/rank/fortran_profiled")}).out, twice);
  const std::string preload = "LD_PRELOAD=" + build_path("tests/rank/libprofiling_tool.so");
  const Outcome preloaded =
      run_command({"env", preload, "ASAN_OPTIONS=verify_asan_link_order=0", build_path("bin/tutti"), "run", "-np", "2",
                   build_path("tests/rank/rank_scenarios"), "profiled"});
  EXPECT_EQ(preloaded.out, twice) << preloaded.err;
}

// TUTTI_TEST_PYTHON names an interpreter that has numpy and an mpi4py built for MPICH.
TEST(Python, Mpi4pysFeaturesWork) {
  const char* python = std::getenv("TUTTI_TEST_PYTHON");
  if (python == nullptr) GTEST_SKIP() << "TUTTI_TEST_PYTHON is not set";
  const Outcome outcome = run_tutti({"run", "-np", "3", python, source_path("tests/rank/mpi4py_features.py")});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "passed\n");
}

TEST(Fortran, CallbacksAndAttributesWorkThroughMpichsWrappers) {
  const Outcome outcome = run_tutti({"run", "-np", "3", build_path("tests/rank/fortran_callbacks")});
  EXPECT_EQ(outcome.out, "passed\n") << outcome.err;
}

TEST(Fortran, SpawningWorksInEachBinding) {
  const Outcome outcome = run_tutti({"run", "-np", "2", build_path("tests/rank/fortran_spawning")});
  EXPECT_EQ(outcome.out, "passed\n") << outcome.err;
}

// With their kinds, as nm gives them.
std::map<std::string, std::string> symbols_of(const std::vector<std::string>& libraries) {
  std::map<std::string, std::string> symbols;
  for (const std::string& library : libraries) {
    std::istringstream listing(run_command({"nm", "-D", "--defined-only", "--without-symbol-versions", library}).out);
    for (std::string address, kind, name; listing >> address >> kind >> name;) symbols[name] = kind;
  }
  return symbols;
}

std::map<std::string, std::string> tuttis_symbols() {
  return symbols_of({build_path("lib/tutti/libtutti.so"), build_path("lib/tutti/libtutti_mpich_forwarders.so")});
}

TEST(Library, ExportsAllThatMpichDoes) {
  const auto ours = tuttis_symbols(), theirs = symbols_of({MPICH_LIBRARY});
  ASSERT_GT(theirs.size(), 1000U);
  for (const auto& [name, kind] : theirs) EXPECT_TRUE(ours.contains(name)) << name;
}

TEST(Library, ExportsEachFunctionUnderBothNamesAndNothingOfCpp) {
  std::set<std::string> plain, profiling;
  for (const auto& [name, kind] : tuttis_symbols()) {
    EXPECT_FALSE(name.starts_with("_")) << name;
    if (kind == "T" && (name.starts_with("MPI_") || name.starts_with("MPIX_"))) plain.insert(name);
    if (name.starts_with("PMPI")) profiling.insert(name.substr(1));
  }
  EXPECT_GT(plain.size(), 600U);
  EXPECT_EQ(plain, profiling);
}

TEST(Library, SupportPageIsCurrent) {
  EXPECT_EQ(read_text_file(source_path("docs/mpi-support.md"), "page"),
            read_text_file(build_path("src/rank/mpich/mpi-support.md"), "page"))
      << "Edit src/rank/abi/mpi-support.md.in, build, and copy src/rank/mpich/mpi-support.md from the build folder to "
         "docs/";
}

}  // namespace
}  // namespace tutti::testing
