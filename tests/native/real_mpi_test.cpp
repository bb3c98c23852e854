#include <algorithm>
#include <filesystem>

#include "calibrate/measurements.hpp"
#include "harness/harness.hpp"
#include "platform/machine.hpp"
#include "report/profile_json.hpp"
#include "support/files.hpp"

namespace tutti::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Debian's two libraries, on this machine alone.
class OnRealMpi : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(program("scenes"))) GTEST_SKIP() << "built without " << GetParam();
  }

  static bool is_openmpi() { return GetParam() == "openmpi"; }
  static std::string program(const std::string& name) { return build_path("tests/native/" + name + "_" + GetParam()); }

  static Words ranks(int count) {
    return {"-n",
            std::to_string(count),
            "env",
            std::string("LD_PRELOAD=") + TUTTI_SANITIZER_RUNTIME,
            "ASAN_OPTIONS=detect_leaks=0:alloc_dealloc_mismatch=0",
            build_path("bin/tutti")};
  }

  static Words launcher() {
    if (!is_openmpi()) return {"env", "UCX_TLS=self,sm", "mpiexec.mpich", "-launcher", "fork", "-iface", "lo"};
    return {"env",
            "OMPI_MCA_pml=ob1",
            "OMPI_MCA_btl=self,vader",
            "OMPI_MCA_oob_tcp_if_include=lo",
            "OMPI_MCA_mpi_yield_when_idle=1",
            "mpirun.openmpi",
            "--allow-run-as-root",
            "--oversubscribe"};
  }

  static Outcome launch(const Words& words) { return run_command(Words{"timeout", "200"} + launcher() + words); }

  // MPICH's waiting ranks never yield, so more of them than cores are very slow.
  static int some_ranks() { return is_openmpi() ? 5 : 2; }

  TemporaryFolder folder_;
};

INSTANTIATE_TEST_SUITE_P(Library, OnRealMpi, ::testing::Values("mpich", "openmpi"),
                         [](const auto& test) { return test.param; });

TEST_P(OnRealMpi, ExecAgreesWithTheLibraryOnEveryCollective) {
  const std::string report = folder_.path("profile.json");
  const Outcome outcome = launch(ranks(some_ranks()) +
                                 Words{"exec", "--selector", "mpich", "--report", report, program("against_library")});
  ASSERT_EQ(outcome.out, "all agree\n") << outcome.err;
  const report::Profile profile = report::read_profile(report);
  EXPECT_THAT(profile.groups, ::testing::Each(Field(&report::CallGroup::algorithm, ::testing::Ne("native"))));
  for (const Collective collective : all_collectives) {
    EXPECT_THAT(profile.groups, Contains(Field(&report::CallGroup::collective, collective))) << name_of(collective);
  }
}

TEST_P(OnRealMpi, ExecServesThreadsAtOnce) {
  const Outcome outcome =
      launch(ranks(2) + Words{"exec", "--selector", "openmpi", program("against_library"), "threads"});
  EXPECT_EQ(outcome.out, "all agree\n") << outcome.err;
}

TEST_P(OnRealMpi, ExecWithoutASelectorCountsEachCallOnce) {
  const std::string report = folder_.path("profile.json");
  const Outcome outcome =
      launch(ranks(3) + Words{"exec", "--report", report, "sh", "-c", program("scenes") + " known"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto group = [](Collective collective, Rank size, std::int64_t calls, Bytes each) {
    return AllOf(Field(&report::CallGroup::collective, collective), Field(&report::CallGroup::algorithm, "native"),
                 Field(&report::CallGroup::ranks, size), Field(&report::CallGroup::calls, calls),
                 Field(&report::CallGroup::bytes, calls * each),
                 Field(&report::CallGroup::rank_seconds, ::testing::Gt(0)));
  };
  EXPECT_THAT(report::read_profile(report).groups,
              ::testing::ElementsAre(group(Collective::allreduce, 3, 5, 800), group(Collective::bcast, 2, 3, 64)));
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("allreduce"), ::testing::Not(HasSubstr("without MPI_Init"))));
}

TEST_P(OnRealMpi, RanksWithDifferentRulesStop) {
  const Words scene = {program("scenes"), "bits"};
  const Outcome outcome = launch(ranks(1) + Words{"exec"} + scene + Words{":"} + ranks(1) +
                                 Words{"exec", "--algorithm", "allreduce=ring"} + scene);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("ranks 0 and 1 have different rules"));
}

TEST_P(OnRealMpi, ExecSaysThatItNeedsMpiInit) {
  EXPECT_THAT(launch(ranks(1) + Words{"exec", program("scenes"), "early"}).err, HasSubstr("without MPI_Init"));
}

TEST_P(OnRealMpi, ExecFailsAProgramThatUsesOnlySessions) {
  if (is_openmpi()) GTEST_SKIP() << "Open MPI 4.1 has no sessions";
  const Outcome outcome = launch(ranks(1) + Words{"exec", "sh", "-c", program("scenes") + " session || exit"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, HasSubstr("session ended"));
  EXPECT_THAT(outcome.err, HasSubstr("MPI sessions are not supported"));
}

TEST_P(OnRealMpi, ExecReachesAProgramThroughWrappers) {
  for (const Words& wrapper : {Words{"env", build_path("tests/native/static_wrapper")}, Words{"timeout", "100"},
                               Words{"bash", "-c", R"("$@"; true)", "bash"}}) {
    const Outcome outcome = launch(ranks(1) + Words{"exec"} + wrapper + Words{program("scenes"), "become", "true"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("1 ranks, selector native"));
  }
}

TEST_P(OnRealMpi, RepeatedCallsAllocateNothing) {
  if (!std::string(TUTTI_SANITIZER_RUNTIME).empty()) GTEST_SKIP() << "frames are not pooled under the sanitizer";
  const Outcome outcome = launch(ranks(2) + Words{"exec", "--selector", "mvapich2", program("scenes"), "allocations"});
  EXPECT_EQ(outcome.out, "allocations: some at first, 0 later\nallocations: some at first, 0 later\n") << outcome.err;
}

TEST_P(OnRealMpi, TheProgramDoesNotRunOutOfCommunicators) {
  const Outcome outcome = launch(ranks(2) + Words{"exec", "--selector", "mpich", program("scenes"), "communicators"});
  EXPECT_EQ(outcome.out, "total 2400\n") << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("at most 128 communicators"));
}

TEST_P(OnRealMpi, LargeCountFormsWorkEvenIfTheLibraryLacksThem) {
  EXPECT_EQ(launch(ranks(2) + Words{"exec", program("scenes"), "wide"}).out, "11 10\n");
}

TEST_P(OnRealMpi, MeasureTimesTuttiAndTheLibrary) {
  const std::string forced = is_openmpi() ? "native:openmpi:6(segment=1kib)" : "native:mpich:binomial";
  const std::string file = folder_.path("timings.csv");
  const Outcome outcome =
      launch(ranks(2) + Words{"measure", "all", "--bytes", "3,4KiB", "--budget", "0", "--candidates",
                              "native,auto,bcast=native:intel:1,bcast=" + forced, "-o", file});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("left out bcast native:intel:1"));
  const std::vector<calibrate::Measurement> rows = calibrate::read_measurements(file);
  const auto sizes_and_collectives = 2 * std::ssize(all_collectives) - 1;  // barrier has one size
  EXPECT_EQ(std::ranges::count(rows, "native", &calibrate::Measurement::algorithm), sizes_and_collectives);
  EXPECT_EQ(std::ranges::count(rows, "auto", &calibrate::Measurement::algorithm), sizes_and_collectives);
  EXPECT_EQ(std::ranges::count(rows, forced, &calibrate::Measurement::algorithm), 2);
  EXPECT_THAT(rows, ::testing::Each(AllOf(Field(&calibrate::Measurement::ranks, 2),
                                          Field(&calibrate::Measurement::ranks_per_node, 2))));
}

TEST_P(OnRealMpi, AKilledMeasurementKeepsItsRows) {
  const std::string file = folder_.path("timings.csv");
  const std::string measuring = "LD_PRELOAD=" TUTTI_SANITIZER_RUNTIME " exec \"$0\" measure -o \"$1\" --budget 0.05";
  const std::string script = "(" + measuring +
                             ") & until [ -s \"$1\" ] && [ $(wc -l <\"$1\") -gt 3 ] || ! kill -0 $!; "
                             "do sleep 0.05; done; kill -9 $!; exit 1";
  launch({"-n", "2", "sh", "-c", script, build_path("bin/tutti"), file});
  EXPECT_THAT(calibrate::read_measurements(file).size(), AllOf(::testing::Ge(3), ::testing::Lt(400)));
}

TEST_P(OnRealMpi, CalibrateWritesAPlatform) {
  const std::string file = folder_.path("machine.toml");
  const Outcome outcome = launch(ranks(2) + Words{"calibrate", "--seconds", "0.5", "-o", file});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(read_machine(read_text_file(file, "platform"), file).node.cores, 2);
  EXPECT_THAT(outcome.out, HasSubstr("median error"));
}

TEST(RealMpiCommands, ExecFailsAProgramThatNeverCallsMpi) {
  // echo closes standard error as it exits.
  const Outcome outcome = run_tutti({"exec", "--selector", "openmpi", "env", "echo", "no MPI here"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "no MPI here\n");
  EXPECT_THAT(outcome.err, HasSubstr("'echo' never called MPI_Init"));
  EXPECT_EQ(run_tutti({"exec", "false"}).status, 1);
}

TEST(RealMpiCommands, RefuseBadInputBeforeStartingMpi) {
  const auto refusal = [](const Words& words) {
    const Outcome outcome = run_tutti(words);
    return outcome.status == 2 ? outcome.err : "status " + std::to_string(outcome.status);
  };
  EXPECT_THAT(refusal({"exec", "--selector", "openmpj", "true"}), HasSubstr("did you mean 'openmpi'"));
  EXPECT_THAT(refusal({"exec", "--report", "/no/folder/p.json", "true"}), HasSubstr("cannot write"));
  EXPECT_THAT(refusal({"exec", "./no-such-program"}), HasSubstr("cannot run"));
  EXPECT_THAT(refusal({"exec", build_path("tests/native/static_wrapper")}), HasSubstr("linked statically"));
  EXPECT_THAT(refusal({"measure", "allreduce", "--candidates", "rung"}), HasSubstr("did you mean 'ring'"));
  EXPECT_THAT(refusal({"measure"}), HasSubstr("mpirun"));
  EXPECT_THAT(refusal({"calibrate"}), HasSubstr("--measurements"));

  const TemporaryFolder folder;
  const std::string kept = folder.path("timings.csv");
  const std::string same = folder.path("./timings.csv");
  EXPECT_THAT(refusal({"measure", "--like", kept, "-o", same}), HasSubstr("would overwrite"));
  EXPECT_THAT(refusal({"calibrate", "--measurements", kept, "-o", same}), HasSubstr("would overwrite"));
  EXPECT_THAT(refusal({"calibrate", "--mpi-library", folder.path("none.so"), "--save", kept, "-o", same}),
              HasSubstr("would overwrite"));
}

}  // namespace
}  // namespace tutti::testing
