#include <sched.h>

#include "platform/machine.hpp"
#include "support/files.hpp"
#include "world/scenario.hpp"

namespace tutti::testing {
namespace {

TEST(Run, SolvesTheExampleAndSummarisesOnStandardError) {
  const Outcome outcome = run_tutti({"run", "-np", "7", "--ppn", "4", build_path("examples/conjugate_gradient"), "32"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, ::testing::MatchesRegex("32 x 32 grid on 7 ranks: [^\n]*\n"));
  EXPECT_THAT(outcome.err, ::testing::AllOf(HasSubstr("7 ranks on 2 nodes"), HasSubstr("allreduce")));
}

TEST(Run, ShowsTheErrorOfACalibratedPlatform) {
  const TemporaryFolder folder;
  Machine machine = read_machine(read_text_file(source_path("platforms/infiniband.toml"), "platform"), "platform");
  machine.calibration = {{2, 1, KiB}, 30, 0.07, 0.25};
  const std::string platform = folder.write("calibrated.toml", machine_toml(machine));
  const Outcome outcome =
      run_tutti({"run", "-np", "4", "--platform", platform, build_path("examples/conjugate_gradient"), "32"});
  EXPECT_THAT(outcome.err, ::testing::AllOf(HasSubstr("median error 7%"), HasSubstr("4 ranks per node (measured")));
}

TEST(Run, TheOtherExamplesPassTheirOwnChecks) {
  for (const std::string example : {"examples/stencil", "examples/fft"}) {
    const Outcome outcome = run_tutti({"run", "-np", "8", build_path(example), "32", "8"});
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("8 ranks: 8 "));
  }
}

TEST(Run, TimesOneMessageAsSmpiDoes) {
  const TemporaryFolder folder;
  const Words cluster = {"-platform", write_flat_cluster(folder)};
  EXPECT_NEAR(scenario_report(2, {"one_message", "1024"}, cluster)["simulated_seconds"], 219.358e-6, 1e-9);
  EXPECT_NEAR(scenario_report(2, {"one_message", "1048576"}, cluster)["simulated_seconds"], 10081.963e-6, 1e-9);
  // smpirun takes settings from after the program's name as well.
  const Words other_model = {"one_message", "1048576", "--cfg=network/model:CM02"};
  EXPECT_NEAR(scenario_report(2, other_model, cluster)["simulated_seconds"], 8488.736e-6, 1e-9);
}

TEST(Run, AgreesWithBench) {
  const Words options = {"--ppn", "4", "--selector", "mvapich2"};
  const auto report = scenario_report(13, {"one_allreduce", "65536"}, options);
  const auto bench = nlohmann::json::parse(
      run_tutti(Words{"bench", "allreduce", "-np", "13", "--bytes", "65536", "--json"} + options).out)[0];
  EXPECT_NEAR(report["simulated_seconds"], bench["seconds"], 1e-9);
  EXPECT_EQ(report["ranks"], 13);
  EXPECT_EQ(report["collectives"][0]["algorithm"], bench["algorithm"]);
  EXPECT_EQ(report["collectives"][0]["calls"], 1);
  EXPECT_EQ(report["collectives"][0]["bytes"], 65536);
}

TEST(Run, AutomaticIsAsFastAsTheBestOfTheCatalogue) {
  const Outcome all =
      run_tutti({"bench", "allreduce", "-np", "12", "--ppn", "4", "--bytes", "200000", "--algorithm", "all", "--json"});
  double least = 1;
  for (const auto& row : nlohmann::json::parse(all.out)) least = std::min<double>(least, row["seconds"]);
  const auto report =
      scenario_report(12, {"one_allreduce", "200000"}, {"--ppn", "4", "--cfg=smpi/coll-selector:automatic"});
  EXPECT_NEAR(report["simulated_seconds"], least, 1e-9);
}

TEST(Run, RepeatsExactlyWithComputationOff) {
  const Outcome first = run_scenario(24, {"wildcards"}, {"--ppn", "5"});
  ASSERT_EQ(first.status, 0) << first.err;
  for (int again = 0; again < 3; ++again) EXPECT_EQ(run_scenario(24, {"wildcards"}, {"--ppn", "5"}).out, first.out);
}

// With many ranks for each core they sleep and are forked by several launchers; with few they spin.
TEST(Run, GivesTheSameResultsAndTimesOnAnyNumberOfCores) {
  for (const int ranks : {1, 3, 4, 40}) {
    const Words run = {"run",       "-np", std::to_string(ranks), "--ppn",   "3",
                       "--compute", "off", scenarios(),           "shuffle", "7"};
    const Outcome on_all = run_tutti(run);
    ASSERT_EQ(on_all.status, 0) << on_all.err;
    ASSERT_EQ(std::ranges::count(on_all.out, '\n'), ranks);
    EXPECT_EQ(run_command(Words{"taskset", "-c", std::to_string(sched_getcpu()), build_path("bin/tutti")} + run).out,
              on_all.out);
  }
}

TEST(Run, RepliesInSeveralPartsLetNoOtherRankGoOnEarly) {
  const Outcome outcome = run_scenario(32, {"crowded_replies"}, {"--ppn", "1", "--platform", "ethernet"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST(Run, TheClockGoesOnFromTheEndOfTheRun) { EXPECT_EQ(run_scenario(2, {"time_after_the_end"}).out, "10\n10\n"); }

TEST(Run, ChargesCpuTimeAndSharesCores) {
  const TemporaryFolder folder;
  const Words measured = {"--compute", "measured", "--platform", write_flat_cluster(folder)};
  EXPECT_NEAR(scenario_report(4, {"compute", "50"}, measured)["simulated_seconds"], 0.052, 0.005);
  EXPECT_NEAR(scenario_report(4, {"compute", "50"}, measured + Words{"--ppn", "2"})["simulated_seconds"], 0.104, 0.01);
  EXPECT_NEAR(scenario_report(4, {"compute", "50"}, measured + Words{"--cfg=smpi/host-speed:4Gf"})["simulated_seconds"],
              0.208, 0.02);
  EXPECT_LT(scenario_report(4, {"compute", "50"})["simulated_seconds"], 1e-4);
}

TEST(Run, OrdersMessagesBySimulatedTime) {
  EXPECT_EQ(run_scenario(5, {"race"}, {"--compute", "measured"}).out, "4\n3\n2\n1\n");
}

TEST(Run, CarriesMoreThanAMailboxHolds) { EXPECT_EQ(run_scenario(2, {"flood", "30000"}).out, "intact\n"); }

TEST(Run, PollingForWhatWillComeIsNoDeadlock) {
  EXPECT_NEAR(scenario_report(2, {"poll_for_a_second"}, {"--poll-limit", "100"})["simulated_seconds"], 1.0, 1e-3);
}

TEST(Run, ASleepingRankLetsTheOthersGoOn) {
  const TemporaryFolder folder;
  EXPECT_NEAR(scenario_report(3, {"await_file", folder.path("flag")})["simulated_seconds"], 6e-3, 1e-4);
}

TEST(Run, GivesStandardInputToRankZero) {
  EXPECT_EQ(run_scenario(3, {"read_input"}, {}, "typed\n").out, "0: typed\n1: nothing\n2: nothing\n");
}

TEST(Run, WrapsAllRanksOrOne) {
  const Words wrapper = {"-wrapper", "env WRAPPED=1"};
  EXPECT_EQ(run_scenario(2, {"show_variable"}, wrapper).out, "0: wrapped\n1: wrapped\n");
  EXPECT_EQ(run_scenario(3, {"show_variable"}, wrapper + Words{"--wrap-rank", "1"}).out,
            "0: bare\n1: wrapped\n2: bare\n");
  EXPECT_EQ(run_scenario(2, {"read_input"}, wrapper + Words{"--wrap-rank", "1"}, "typed\n").out,
            "0: nothing\n1: typed\n");
}

TEST(Run, RunsAProgramFromAScript) {
  const Outcome outcome =
      run_tutti({"run", "-np", "2", "--compute", "off", "sh", "-c", "\"$0\" read_input && true", scenarios()});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "0: nothing\n1: nothing\n");
}

TEST(Run, TakesSmpirunsFlags) {
  const TemporaryFolder folder;
  const Outcome outcome =
      run_scenario(3, {"hello", "-np", "9"},
                   {"-platform", write_flat_cluster(folder), "-hostfile", folder.write("hosts", "n5:2\nn1\n"), "-map",
                    "-keep-temps", "--log=root.thres:critical"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("[rank 1] -> n5\n[rank 2] -> n1\n"));
  EXPECT_THAT(outcome.err, HasSubstr("-keep-temps has no effect"));
  EXPECT_EQ(run_scenario(1, {"hello"}, {"-quiet"}).err, "");
}

TEST(Run, RefusesWhatCannotRun) {
  const TemporaryFolder folder;
  const auto refusal = [](const Words& words) {
    const Outcome outcome = run_tutti(Words{"run"} + words);
    EXPECT_EQ(outcome.status, 2) << outcome.err;
    return outcome.err;
  };
  EXPECT_THAT(refusal({"-np", "2"}), HasSubstr("name the MPI program"));
  EXPECT_THAT(refusal({"-np", "2", "no-such-program"}), HasSubstr("no such program"));
  EXPECT_THAT(refusal({"-np", "2", folder.write("notes", "")}), HasSubstr("not an executable"));
  EXPECT_THAT(refusal({"-np", "2", "true"}), HasSubstr("without calling MPI_Init"));
  EXPECT_THAT(refusal({"-np", "2", "--frobnicate", scenarios(), "hello"}), HasSubstr("--frobnicate"));
  EXPECT_THAT(refusal({"-np", "2", "--report", folder.path("no/such.json"), scenarios(), "hello"}),
              HasSubstr("cannot write"));
  EXPECT_THAT(refusal({"-np", "1000000", scenarios(), "hello"}), HasSubstr("need as many processes"));
}

}  // namespace
}  // namespace tutti::testing
