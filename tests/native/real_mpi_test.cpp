#include <algorithm>
#include <filesystem>
#include <set>

#include "calibrate/measurements.hpp"
#include "harness/harness.hpp"
#include "platform/machine.hpp"
#include "report/profile_json.hpp"
#include "select/load.hpp"
#include "support/files.hpp"

namespace tutti::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string site_preload() {
  return "LD_PRELOAD=" TUTTI_SANITIZER_RUNTIME " " + build_path("lib/tutti/libtutti_exec.so");
}

// Debian's two libraries, on this machine alone.
class OnRealMpi : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(program("scenarios"))) GTEST_SKIP() << "built without " << GetParam();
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

  // Five ranks, which Tutti takes for nodes of two, two and one.
  static Words cluster(const Words& options, const Words& command) {
    return ranks(5) + Words{"exec"} + options + Words{"env", "RANKS_PER_NODE=2"} + command;
  }

  // By a clock on which the library is ten times as slow as any of Tutti's algorithms.
  Words learning(int count) const {
    Words words = ranks(count);
    words.insert(words.end() - 1, words[3] + " " + build_path("tests/native/librigged_clock.so"));
    return words + Words{"exec", "--learn", learned_};
  }

  // Each rank's results must be what the library alone gives. Returns the first rank's.
  std::string expect_same_transcripts(const Words& arguments, const std::vector<Words>& option_sets) {
    constexpr int size = 4;
    const auto transcripts = [&](const Words& start, const std::string& name) {
      const Outcome outcome = launch(start + Words{program("transcript"), folder_.path(name)} + arguments);
      EXPECT_EQ(outcome.status, 0) << outcome.err;
      Words texts;
      for (int rank = 0; rank < size; ++rank) {
        texts.push_back(read_text_file(folder_.path(name + std::to_string(rank)), "transcript"));
      }
      return texts;
    };
    const Words expected = transcripts({"-n", std::to_string(size)}, "alone");
    for (const Words& options : option_sets) {
      const Words got = transcripts(ranks(size) + Words{"exec"} + options, "exec");
      for (std::size_t rank = 0; rank < got.size(); ++rank) EXPECT_EQ(got[rank], expected[rank]) << "rank " << rank;
    }
    return expected[0];
  }

  // A real job's recording, and the same program under `tutti run`.
  std::pair<report::Profile, report::Profile> replayed_and_live(const std::string& name, const Words& arguments) {
    const std::string recording = folder_.path("job.rec");
    const Outcome job = launch(ranks(3) + Words{"exec", "--record", recording, program(name)} + arguments);
    EXPECT_EQ(job.status, 0) << job.err;
    const auto profile_of = [&](const Words& command, const Words& rest) {
      const Words options = {"--platform", "ethernet", "--ppn",    "1",
                             "--compute",  "off",      "--report", folder_.path("r.json")};
      const Outcome outcome = run_tutti(command + options + rest);
      EXPECT_EQ(outcome.status, 0) << outcome.err;
      return report::read_profile(folder_.path("r.json"));
    };
    return {profile_of({"replay"}, {recording}),
            profile_of({"run", "-np", "3", "--selector", GetParam()},
                       Words{build_path("tests/native/" + name + "_mpich")} + arguments)};
  }

  TemporaryFolder folder_;
  std::string learned_ = folder_.path("learned.toml");
};

INSTANTIATE_TEST_SUITE_P(Library, OnRealMpi, ::testing::Values("mpich", "openmpi"),
                         [](const auto& test) { return test.param; });

TEST_P(OnRealMpi, TuneAndSweepGiveTheSameResultOnSeveralProcesses) {
  const std::string rules = folder_.path("rules.toml");
  const Words tune = {"tune", "allreduce,bcast", "-np", "6,12", "--ppn", "4", "--bytes", "8,1KiB,64KiB", "-o", rules};
  const Outcome tuned = run_tutti(tune);
  const std::string alone = read_text_file(rules, "rules");
  std::filesystem::remove(rules);
  const Outcome tuned_together = launch(ranks(3) + tune);
  EXPECT_EQ(tuned_together.status, 0) << tuned_together.err;
  EXPECT_THAT(tuned_together.out, AllOf(HasSubstr("allreduce"), tuned.out));
  EXPECT_EQ(read_text_file(rules, "rules"), alone);

  // Each run names the rank of the job that started it.
  const std::string logs = folder_.path("logs");
  const std::string script = "echo by $MPI_LOCALRANKID$PMIX_RANK; exec $0 32";
  const Words sweep = {
      "sweep",  "-np", "2..8",   "--compute", "off", "-j",   "1",
      "--logs", logs,  "--json", "sh",        "-c",  script, build_path("examples/conjugate_gradient")};
  // Launched too, so that both get the same sanitizer, whose own readings of the clock take simulated time.
  const Outcome swept = launch(ranks(1) + sweep);
  const Outcome swept_together = launch(ranks(2) + sweep);
  EXPECT_EQ(swept_together.status, 0) << swept_together.err;
  EXPECT_THAT(swept_together.out, AllOf(HasSubstr("simulated_seconds"), swept.out));
  EXPECT_THAT(read_text_file(logs + "/point-3.log", "log"), HasSubstr("by 0"));
  EXPECT_THAT(read_text_file(logs + "/point-2.log", "log"), HasSubstr("by 1"));
}

TEST_P(OnRealMpi, ARecordingHoldsWindowsFilesNeighboursAndIntercommunicators) {
  for (const char* scenario : {"window", "file", "groups"}) {
    const auto [replayed, live] = replayed_and_live("scenarios", {scenario, folder_.path("data")});
    EXPECT_NEAR(*replayed.simulated_seconds / *live.simulated_seconds, 1, 0.05) << scenario;
  }
}

TEST_P(OnRealMpi, ARecordingReplaysAsTheProgramRunsInSimulation) {
  const auto [steady_replayed, steady_live] = replayed_and_live("random_program", {"3", "120"});
  EXPECT_NEAR(*steady_replayed.simulated_seconds / *steady_live.simulated_seconds, 1, 0.1);
  // Wildcards and polls keep the outcomes that this machine's scheduler gave them, so only the calls can be compared.
  const auto [replayed, live] = replayed_and_live("random_program", {"3", "120", "timing"});
  EXPECT_EQ(replayed.selector, live.selector);
  const auto totals_of = [](const report::Profile& profile) {
    std::vector<std::tuple<Collective, std::string, std::int64_t, Bytes>> totals;
    for (const report::AlgorithmUse& use : uses_of(profile))
      totals.emplace_back(use.collective, use.algorithm, use.calls, use.bytes);
    std::ranges::sort(totals);
    return totals;
  };
  EXPECT_EQ(totals_of(replayed), totals_of(live));
}

std::int64_t calls_of(const report::Profile& profile, Collective collective, const std::string& algorithm) {
  std::int64_t calls = 0;
  for (const report::CallGroup& group : profile.groups) {
    if (group.collective == collective && group.algorithm == algorithm) {
      calls += group.calls;
    }
  }
  return calls;
}

// tests/acceptance/native_programs.py does the same with each algorithm forced.
TEST_P(OnRealMpi, ExecAgreesWithTheLibraryAcrossNodes) {
  const std::string report = folder_.path("profile.json");
  std::set<std::pair<Collective, std::string>> used;
  for (const char* selector : {"tutti", "mvapich2", "openmpi"}) {
    const Outcome outcome = launch(cluster({"--selector", selector, "--report", report}, {program("against_library")}));
    ASSERT_EQ(outcome.out, "all agree\n") << selector << outcome.err;
    for (const report::CallGroup& group : report::read_profile(report).groups) {
      EXPECT_NE(group.algorithm, "native");
      if (group.ranks == 5 && group.ranks_per_node == 2 &&
          (group.bytes > 0 || group.collective == Collective::barrier)) {
        used.emplace(group.collective, group.algorithm.substr(0, group.algorithm.find('(')));
      }
    }
  }
  for (const Collective collective : all_collectives) {
    EXPECT_THAT(used, Contains(::testing::Key(collective))) << name_of(collective);
  }
  EXPECT_THAT(used, Contains(::testing::Pair(::testing::_, ::testing::StartsWith("two_level"))));
  EXPECT_GE(used.size(), 2 * all_collectives.size());
}

TEST_P(OnRealMpi, RandomProgramsDoWhatTheyDoWithoutExec) {
  for (const auto& [seed, selector] : {std::pair{"1", "tutti"}, {"2", "openmpi"}}) {
    EXPECT_THAT(expect_same_transcripts({seed, "250"}, {{"--selector", selector}}),
                AllOf(HasSubstr("copy:"), HasSubstr("delete:"), HasSubstr("handler of"), HasSubstr("finalized")));
  }
}

TEST_P(OnRealMpi, FaultyCallsGetTheLibrarysOwnErrors) {
  EXPECT_THAT(expect_same_transcripts({"faults"}, {{}, {"--selector", "tutti"}}),
              AllOf(HasSubstr("handler of another"), HasSubstr("finalized")));
}

TEST_P(OnRealMpi, AProfilingToolSeesTheProgramsCallsAndNoOthers) {
  const std::string tool = build_path("tests/native/libcounting_tool_" + GetParam() + ".so");
  Words preloading = ranks(2);
  preloading[3] += " " + tool;
  const Words exec = {"exec", "--algorithm", "allreduce=ring"};
  for (const Words& words :
       {ranks(2) + exec + Words{program("with_tool")}, preloading + exec + Words{program("scenarios")}}) {
    const Outcome outcome = launch(words + Words{"known"});
    EXPECT_EQ(outcome.out, "tool saw 5 allreduces, 1 frees, 0 messages\n");
    EXPECT_THAT(outcome.err, HasSubstr("ring"));
  }
}

TEST_P(OnRealMpi, AGpuRuntimeOnOneRankKeepsTheLibrarysCollectives) {
  const std::string report = folder_.path("profile.json");
  const auto calls_left_to_the_library = [&](const std::string& loading_round, const Words& options) {
    const Outcome outcome =
        launch(cluster(Words{"--selector", "tutti", "--quiet", "--report", report} + options,
                       {program("scenarios"), "load", build_path("tests/native/libamdhip64.so"), loading_round}));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const std::int64_t calls = calls_of(report::read_profile(report), Collective::allreduce, "native");
    EXPECT_EQ(outcome.err.find("GPU runtime") != std::string::npos, calls > 0) << outcome.err;
    return calls;
  };
  EXPECT_EQ(calls_left_to_the_library("0", {}), 40);
  EXPECT_EQ(calls_left_to_the_library("10", {}), 25);  // from the 16th on
  EXPECT_EQ(calls_left_to_the_library("0", {"--host-buffers"}), 0);
}

TEST_P(OnRealMpi, ALostReportFailsTheJob) {
  const Outcome outcome = launch(ranks(2) + Words{"exec", "--report", "/dev/full", program("scenarios"), "known"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write '/dev/full'"));
}

TEST_P(OnRealMpi, ExecServesThreadsAtOnce) {
  const Outcome outcome =
      launch(ranks(2) + Words{"exec", "--selector", "openmpi", program("against_library"), "threads"});
  EXPECT_EQ(outcome.out, "all agree\n") << outcome.err;
}

TEST_P(OnRealMpi, ExecWithoutASelectorCountsEachCallOnce) {
  const std::string report = folder_.path("profile.json");
  const Outcome outcome =
      launch(ranks(3) + Words{"exec", "--report", report, "sh", "-c", program("scenarios") + " known"});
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
  const Words scenario = {program("scenarios"), "bits"};
  const Outcome outcome = launch(ranks(1) + Words{"exec"} + scenario + Words{":"} + ranks(1) +
                                 Words{"exec", "--algorithm", "allreduce=ring"} + scenario);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("ranks 0 and 1 have different rules"));
}

TEST_P(OnRealMpi, ExecSaysThatItNeedsMpiInit) {
  EXPECT_THAT(launch(ranks(1) + Words{"exec", program("scenarios"), "early"}).err, HasSubstr("without MPI_Init"));
}

TEST_P(OnRealMpi, AProgramThatUsesOnlySessionsRunsButGivesNoReport) {
  if (is_openmpi()) GTEST_SKIP() << "Open MPI 4.1 has no sessions";
  const Words script = {"sh", "-c", program("scenarios") + " session || exit"};
  const Outcome passed = launch(ranks(1) + Words{"exec", "--selector", "mpich"} + script);
  EXPECT_EQ(passed.status, 0);
  EXPECT_EQ(passed.out, "session ended\n");
  EXPECT_THAT(passed.err, HasSubstr("without MPI_Init"));
  const Outcome failed = launch(ranks(1) + Words{"exec", "--report", folder_.path("r.json")} + script);
  EXPECT_EQ(failed.status, 2);
  EXPECT_THAT(failed.err, HasSubstr("leave out --report"));
}

TEST_P(OnRealMpi, AProgramMaySpawn) {
  if (!is_openmpi()) GTEST_SKIP() << "Debian's MPICH cannot spawn";
  const Words over_tcp = {"--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"};
  const Outcome outcome =
      launch(over_tcp + ranks(2) + Words{"exec", "--selector", "mpich", program("scenarios"), "spawn"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "2 2 4\n");
}

TEST_P(OnRealMpi, LearningSavesRulesThatLaterRunsFollow) {
  const Words repeat = {"env", "RANKS_PER_NODE=2", program("scenarios"), "repeat"};
  const Outcome first = launch(learning(3) + repeat);
  ASSERT_EQ(first.status, 0) << first.err;
  EXPECT_THAT(first.err, HasSubstr("last bits"));
  const std::string saved = read_text_file(learned_, "rule file");
  EXPECT_THAT(saved, AllOf(HasSubstr("[[allreduce.rule]]"), HasSubstr("[[bcast.rule]]"), Not(HasSubstr("barrier"))));

  const std::string report = folder_.path("profile.json");
  for (const Words& start : {learning(3), ranks(3) + Words{"exec", "--selector", learned_}}) {
    EXPECT_EQ(launch(start + Words{"--report", report} + repeat).out, first.out);
    const report::Profile profile = report::read_profile(report);
    EXPECT_EQ(calls_of(profile, Collective::allreduce, "native") + calls_of(profile, Collective::bcast, "native"), 0);
    EXPECT_EQ(calls_of(profile, Collective::barrier, "native"), 15);
    EXPECT_EQ(read_text_file(learned_, "rule file"), saved);
  }
}

TEST_P(OnRealMpi, LearningKeepsALibraryThatIsAsFastAndSurvivesAnAbort) {
  launch(learning(2) +
         Words{"--algorithm", "bcast=native", "env", "LIBRARY_MILLISECONDS=1", program("scenarios"), "abort"});
  EXPECT_THAT(read_text_file(learned_, "rule file"),
              AllOf(HasSubstr("[[allreduce.rule]]"), HasSubstr("use = \"native\""), Not(HasSubstr("bcast"))));
}

TEST_P(OnRealMpi, ThreadsGetRightResultsWhileLearning) {
  if (is_openmpi()) GTEST_SKIP() << "slow on few cores; tests/acceptance/native_programs.py has it";
  const Outcome outcome = launch(learning(2) + Words{"env", "ROUNDS=2,2,2,12", program("against_library"), "threads"});
  EXPECT_EQ(outcome.out, "all agree\n") << outcome.err;
  for (const char* collective : {"allgatherv", "alltoall", "exscan", "gatherv", "reduce_scatter_block"}) {
    EXPECT_THAT(outcome.err.substr(outcome.err.find("learned for")), HasSubstr(collective));
  }
}

TEST_P(OnRealMpi, ASiteTurnsRulesOnWithoutExecAndNeverFailsAJob) {
  const auto at_site = [&](const Words& words) {
    return launch(Words{"-n", "2", "env", site_preload(), "ASAN_OPTIONS=detect_leaks=0:alloc_dealloc_mismatch=0",
                        "TUTTI_RULES=" + learned_} +
                  words);
  };
  const Words known = {program("scenarios"), "known"};
  const Outcome without_rules = at_site(known);
  EXPECT_EQ(without_rules.status, 0);
  EXPECT_THAT(without_rules.err, HasSubstr("the library keeps its collectives: cannot read"));
  write_file(learned_, "version = 1\nallreduce.use = 'ring'\n");
  EXPECT_THAT(at_site(known).err, Not(HasSubstr("tutti")));
  EXPECT_THAT(at_site(Words{"TUTTI_SUMMARY=1"} + known).err, HasSubstr("ring"));
  const Outcome measured = at_site({"TUTTI_SUMMARY=1", build_path("bin/tutti"), "measure", "allreduce", "--bytes", "8",
                                    "--budget", "0", "--candidates", "native"});
  EXPECT_EQ(measured.status, 0);
  EXPECT_THAT(measured.err, Not(HasSubstr("selector")));
}

TEST(RealMpiCommands, ASitesPreloadLeavesSerialProgramsAlone) {
  const Outcome outcome = run_command({"env", site_preload(), build_path("tests/native/serial_program")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out + outcome.err, "7\n");
}

TEST_P(OnRealMpi, MeasureKnowsTheVariablesOfMpirunRsh) {
  if (is_openmpi()) GTEST_SKIP() << "Hydra's -pmi-port stands in for mpirun_rsh";
  const Outcome outcome =
      launch(Words{"-pmi-port"} + ranks(2) + Words{"measure", "barrier", "--budget", "0", "--candidates", "native"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("MPICH"), HasSubstr("2 ranks")));
}

// With no process manager behind the variables, as under srun without --mpi, each task starts as a job of its own.
TEST(RealMpiCommands, MeasureTellsAStepOfSlurmFromItsBatchScript) {
  const auto measure_with = [](const Words& variables) {
    return run_command(Words{"env", "UCX_TLS=self,sm", "SLURM_PROCID=0"} + variables +
                       Words{build_path("bin/tutti"), "measure", "barrier"})
        .err;
  };
  EXPECT_THAT(measure_with({}), HasSubstr("needs a real MPI job"));
  EXPECT_THAT(measure_with({"SLURM_STEP_ID=4294967290"}), HasSubstr("needs a real MPI job"));  // salloc's shell
  EXPECT_THAT(measure_with({"SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=2", "PMI_RANK=0", "ASAN_OPTIONS=detect_leaks=0"}),
              HasSubstr("give srun the --mpi"));
}

TEST_P(OnRealMpi, ExecReachesAProgramThroughWrappers) {
  for (const Words& wrapper : {Words{"env", build_path("tests/native/static_wrapper")}, Words{"timeout", "100"},
                               Words{"bash", "-c", R"("$@"; true)", "bash"}}) {
    const Outcome outcome = launch(ranks(1) + Words{"exec"} + wrapper + Words{program("scenarios"), "become", "true"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("1 ranks, selector native"));
  }
}

TEST_P(OnRealMpi, RepeatedCallsAllocateNothing) {
  if (!std::string(TUTTI_SANITIZER_RUNTIME).empty()) GTEST_SKIP() << "frames are not pooled under the sanitizer";
  const Outcome outcome =
      launch(ranks(2) + Words{"exec", "--selector", "mvapich2", program("scenarios"), "allocations"});
  EXPECT_EQ(outcome.out, "allocations: some at first, 0 later\nallocations: some at first, 0 later\n") << outcome.err;
}

TEST_P(OnRealMpi, TheProgramDoesNotRunOutOfCommunicators) {
  const Outcome outcome =
      launch(ranks(2) + Words{"exec", "--selector", "mpich", program("scenarios"), "communicators"});
  EXPECT_EQ(outcome.out, "total 4088\n") << outcome.err;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("allreduce"), ::testing::Not(HasSubstr("native"))));
}

TEST_P(OnRealMpi, LargeCountFormsWorkEvenIfTheLibraryLacksThem) {
  EXPECT_EQ(launch(ranks(2) + Words{"exec", program("scenarios"), "wide"}).out, "11 10\n");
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
  const std::string rules = folder.path("rules.toml");
  write_file(rules, built_in_text("mpich"));
  EXPECT_THAT(refusal({"exec", "--selector", rules, "--report", rules, "true"}), HasSubstr("would overwrite"));
  EXPECT_THAT(refusal({"exec", "--report", rules, "env", "cat", rules}), HasSubstr("would overwrite"));
  EXPECT_THAT(refusal({"exec", "--learn", rules, "--report", rules, "true"}), HasSubstr("would overwrite"));
  EXPECT_THAT(refusal({"exec", "--learn", rules, "--selector", "mpich", "true"}), HasSubstr("takes the place"));
  EXPECT_THAT(refusal({"exec", "--learn", "/no/folder/f.toml", "true"}), HasSubstr("cannot write"));
  write_file(folder.path("typo.toml"), "version = 1\nbcast.use = 'pipelin'\n");
  EXPECT_THAT(refusal({"exec", "--learn", folder.path("typo.toml"), "true"}), HasSubstr("typo.toml:2"));
  EXPECT_THAT(refusal({"measure", "--mpi-library", rules, "-o", rules}), HasSubstr("would overwrite"));
  EXPECT_THAT(refusal({"measure", "--like", kept, "-o", same}), HasSubstr("would overwrite"));
  EXPECT_THAT(refusal({"calibrate", "--measurements", kept, "-o", same}), HasSubstr("would overwrite"));
  EXPECT_THAT(refusal({"calibrate", "--mpi-library", folder.path("none.so"), "--save", kept, "-o", same}),
              HasSubstr("would overwrite"));
}

}  // namespace
}  // namespace tutti::testing
