#include "support/text.hpp"
#include "world/scenario.hpp"

namespace tutti::testing {
namespace {

using ::testing::Not;

class LargeProgram : public ::testing::Test {
 protected:
  // On hosts of one core at 1 Gflop/s. The first word of `program` is its name in this folder, or an absolute path.
  Outcome run(int ranks, Words program, const Words& options = {}) {
    if (!program[0].starts_with('/')) program[0] = built(program[0]);
    const Words compute = std::ranges::count(options, "--compute") > 0 ? Words() : Words{"--compute", "off"};
    return run_tutti(Words{"run", "-np", std::to_string(ranks), "--platform", write_flat_cluster(folder_), "--what-if",
                           "off", "--report", folder_.path("report.json")} +
                     compute + options + program);
  }
  static std::string built(const std::string& name) { return build_path("tests/fold/" + name); }
  nlohmann::json report() const { return json_file(folder_.path("report.json")); }

  const Words folding_ = {"--fold-memory", "2MiB"};
  TemporaryFolder folder_;
};

TEST_F(LargeProgram, NothingIsFoldedUnlessAsked) {
  const Outcome outcome = run(1, {"large_arrays", "allocators"});
  EXPECT_EQ(outcome.out, "0000000000\n");
  EXPECT_THAT(outcome.err, Not(HasSubstr("folded")));
  EXPECT_FALSE(report().contains("folded_memory"));
  EXPECT_THAT(run(1, {"large_arrays", "system", "echo $LD_PRELOAD"}).out, Not(HasSubstr("libtutti_fold")));
}

TEST_F(LargeProgram, EveryAllocatorFoldsFromTheSizeUp) {
  const Outcome outcome = run(1, {"large_arrays", "allocators"}, folding_);
  EXPECT_EQ(outcome.out, "1111111110\n") << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("memory was folded from 2MiB up"));
  EXPECT_EQ(report()["folded_memory"],
            (nlohmann::json{{"threshold_bytes", 2 * MiB}, {"allocations", 10}, {"bytes", 18 * MiB}}));
}

TEST_F(LargeProgram, SimGridsKeyFoldsToo) {
  EXPECT_EQ(run(1, {"large_arrays", "allocators", "--cfg=smpi/auto-shared-malloc-thresh:2097152"}).out, "1111111110\n");
}

TEST_F(LargeProgram, FoldsBehindAScriptButNotInToolsThatARankStarts) {
  EXPECT_EQ(run(1, {"/bin/sh", "-c", built("large_arrays") + " allocators"}, folding_).out, "1111111110\n");
  const Outcome outcome = run(1, {"large_arrays", "system", built("large_arrays") + " tool"}, folding_);
  EXPECT_EQ(trimmed(outcome.out), "0");
  EXPECT_THAT(outcome.err, HasSubstr("no memory was folded"));
}

TEST_F(LargeProgram, MessagesTakeNoMemory) {
  const Outcome outcome = run(6, {"large_arrays", "messages", "1024"}, folding_);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_LT(std::stoi(outcome.out), 16);
}

TEST_F(LargeProgram, MessagesTakeTheirUsualTime) {
  const Outcome plain = run(3, {"large_arrays", "messages", "4"});
  EXPECT_GT(std::stoi(plain.out), 16);
  const nlohmann::json expected = report();
  ASSERT_EQ(run(3, {"large_arrays", "messages", "4"}, folding_).status, 0);
  EXPECT_EQ(report()["simulated_seconds"], expected["simulated_seconds"]);
  EXPECT_EQ(report()["collectives"], expected["collectives"]);
}

TEST_F(LargeProgram, OrdinaryDataArrivesBesideFoldedData) {
  for (const std::string algorithm : {"allgather=ring", "allgather=bruck"}) {
    const Outcome outcome = run(4, {"large_arrays", "mixed"}, folding_ + Words{"--algorithm", algorithm});
    EXPECT_EQ(trimmed(outcome.out), "11 00 33 44") << outcome.err;
  }
}

TEST_F(LargeProgram, AnAllocationMayExceedTheMachineAndTheKernelsMappings) {
  EXPECT_EQ(trimmed(run(1, {"large_arrays", "huge", "262144"}, folding_).out), "1");
}

TEST_F(LargeProgram, RefusesASizeThatCannotBeFolded) {
  for (const std::string size : {"0", "100", "much"}) {
    const Outcome outcome = run(1, {"large_arrays", "mixed"}, {"--fold-memory", size});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("--fold-memory"));
  }
}

TEST_F(LargeProgram, DeclaredWorkIsCharged) {
  EXPECT_EQ(trimmed(run(2, {"annotated_c", "declared"}).out), "flops=2.00 real=0.50 simulated=0.25 blocks=1.10 ran=0");
  EXPECT_EQ(
      trimmed(run(2, {"annotated_c", "declared"}, {"--cfg=smpi/host-speed:2Gf", "--cfg=smpi/cpu-threshold:0.2"}).out),
      "flops=2.00 real=1.00 simulated=0.25 blocks=1.00 ran=0");
}

TEST_F(LargeProgram, AReplayKeepsDeclaredWork) {
  ASSERT_EQ(run(2, {"annotated_c", "declared"}, {"--record", folder_.path("run.rec")}).status, 0);
  const auto replayed = nlohmann::json::parse(run_tutti({"replay", folder_.path("run.rec"), "--json"}).out);
  EXPECT_NEAR(replayed["simulated_seconds"], report()["simulated_seconds"], 1e-6);
}

TEST_F(LargeProgram, SampledLoopsAreChargedTheMeanOfTheTurnsThatRan) {
  EXPECT_EQ(trimmed(run(4, {"annotated_c", "sampled"}).out),
            "local=2.50 global=3.00 steady=2.00 ran=16,6,8 visits=3203");
}

TEST_F(LargeProgram, SampledLoopsEndOnSharedCores) {
  EXPECT_THAT(run(4, {"annotated_c", "sampled"}, {"--ppn", "2"}).out, HasSubstr("local=5.00 global=6.00 steady=4.00"));
}

TEST_F(LargeProgram, TheChargingOfCpuTimeCanBePaused) {
  EXPECT_EQ(trimmed(run(1, {"annotated_c", "unbenched"}, {"--compute", "measured"}).out), "1");
}

TEST_F(LargeProgram, AnnotatedMemoryIsSharedAndItsOtherPartsArriveIntact) {
  const Outcome outcome = run(3, {"annotated_c", "shared"});
  EXPECT_EQ(trimmed(outcome.out), "private=1 sum=63 seen=7 same=1 made=2 small=1") << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("memory was folded, so"));
}

TEST_F(LargeProgram, MisusedAnnotationsAreNamed) {
  EXPECT_THAT(run(2, {"annotated_c", "barrier"}).err, HasSubstr("MPI_Barrier was called in a sampled loop"));
  EXPECT_THAT(run(1, {"annotated_c", "negative"}).err, HasSubstr("smpi_execute_flops: -1 is not an amount"));
  EXPECT_THAT(run(1, {"annotated_c", "outside"}).err, HasSubstr("0 to 101 is no range of 100 bytes"));
}

TEST_F(LargeProgram, CxxAndFortranHaveBoth) {
  for (const std::string program : {"annotated_cxx", "annotated_fortran"}) {
    EXPECT_EQ(trimmed(run(1, {program}, folding_).out), "5.00") << program;
    EXPECT_EQ(report()["folded_memory"]["allocations"], 1) << program;
  }
}

TEST_F(LargeProgram, AllCodeRunsOnRealMpi) {
  EXPECT_THAT(run_command({built("annotated_c"), "declared"}).out, HasSubstr("ran=2"));
}

// The figures are those of smpirun 3.32, but that each process makes its own result of SMPI_SHARED_CALL.
TEST_F(LargeProgram, GivesSmpisFigures) {
  const std::string cases = reference_path("cases/files/");
  if (cases.empty()) GTEST_SKIP() << "TUTTI_REFERENCE_DATA is not set";
  const auto output_of = [&](const std::string& source, const Words& words) {
    EXPECT_EQ(run_tutti({"cc", cases + source, "-o", folder_.path("program")}).status, 0);
    return run_tutti(Words{"run", "-platform", cases + "four-hosts.xml"} + words).out;
  };
  EXPECT_EQ(output_of("smpi-macros.c", {"-np", "4", "--cfg=smpi/host-speed:1Gf", folder_.path("program")}),
            "private=42 flops=2.00 sample_flops=1.00 delay=0.50 benched=0.25 skipped=1 ran=5 made=4\n");
  const std::string memory = output_of(
      "big-malloc.c", {"-np", "8", "--cfg=smpi/auto-shared-malloc-thresh:1048576", folder_.path("program"), "128"});
  EXPECT_LE(8 * std::stoi(memory.substr(memory.find(' '))), 32'000) << memory;
}

}  // namespace
}  // namespace tutti::testing
