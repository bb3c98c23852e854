#include "calibrate/import/import.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "calibrate/cases.hpp"
#include "calibrate/slowest_rank.hpp"
#include "harness/harness.hpp"
#include "platform/source.hpp"
#include "support/files.hpp"

namespace tutti::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string osu_table(const std::string& name, const std::string& rows = "64 2.00\n") {
  return "\n# OSU MPI " + name + " Latency Test v7.5\n# Size       Avg Latency(us)\n" + rows;
}

class ImportTest : public ::testing::Test {
 protected:
  // With times in microseconds.
  std::vector<std::string> rows_at(const std::string& path, const calibrate::JobFacts& given = {}) {
    calibrate::ImportedTimings timings = calibrate::import_timings({&path, 1}, given);
    notes = std::move(timings.notes);
    std::vector<std::string> lines;
    lines.reserve(timings.rows.size());
    for (const calibrate::Measurement& row : timings.rows) {
      lines.push_back(fmt::format("{} {} {}/{} {} {:g}{}", name_of(row.collective), row.algorithm, row.ranks,
                                  row.ranks_per_node, row.bytes, row.seconds * 1e6, row.is_mean ? " mean" : ""));
    }
    return lines;
  }

  std::vector<std::string> rows_of(const std::string& text, const calibrate::JobFacts& given = {}) {
    return rows_at(folder.write("log", text), given);
  }

  TemporaryFolder folder;
  std::vector<std::string> notes;
};

TEST_F(ImportTest, ReadsOsuAmongOtherOutput) {
  EXPECT_THAT(
      rows_at(source_path("tests/fuzz/seeds/benchmark-log/osu.txt"), {.ranks = 99}),
      ElementsAre("gather native 12/4 8 4", "gather native 12/4 512 8",
                  "bcast native:openmpi:3(segment=1024) 8/2 4096 20 mean", "reduce_scatter native 8/8 128 9 mean"));
  for (const char* note :
       {"osu.txt:10: a row whose validation", "osu.txt:21: a size with fewer", "'mpi-cuda'", "with -f"}) {
    EXPECT_THAT(notes, Contains(HasSubstr(note)));
  }
}

TEST_F(ImportTest, LearnsThePrefixOfATableFromItsTitle) {
  for (const char* prefix : {"cn{}: ", "Mar  4 10:00:{} ", "2025-03-04 10:00:01,{} - INFO - ", "job.out:{}:", "{}\t"}) {
    std::string log;
    int number = 8;
    for (const char* line :
         {"# OSU MPI Broadcast Latency Test v7.5", "# Size Avg Latency(us)", "4 1.50", "# Benchmarking Allreduce",
          "# #processes = 2", "#bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]", "8 1000 1.00 3.00 2.00"}) {
      log += fmt::format(fmt::runtime(prefix), ++number) + line + '\n';
    }
    EXPECT_THAT(rows_of(log, {.ranks = 4}), ElementsAre("bcast native 4/1 4 1.5 mean", "allreduce native 2/1 8 3"))
        << prefix;
  }
  EXPECT_THAT(rows_of("3" + osu_table("Broadcast").substr(1), {.ranks = 4}), ElementsAre("bcast native 4/1 64 2 mean"));
}

TEST_F(ImportTest, LeavesOutTheRowsOfOtherBenchmarks) {
  const std::string others =
      "# OMB Python MPI Allreduce Latency Test\n# Size (B) Latency (us)\n64 9.00\n"
      "# Intel(R) MPI Benchmarks 2021.7, MPI-1 part (GPU)\n# Benchmarking Bcast\n# #processes = 2\n"
      "#bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]\n8 1000 1.00 3.00 2.00\n";
  EXPECT_THAT(rows_of(osu_table("Broadcast") + others, {.ranks = 4}), ElementsAre("bcast native 4/1 64 2 mean"));
}

TEST_F(ImportTest, KnowsWhatEachReleaseOfImbMeansByBytes) {
  const std::string log = read_text_file(source_path("tests/fuzz/seeds/benchmark-log/imb.txt"), "");
  const std::string release = "2019 Update 6";
  for (const auto& [other, block] :
       {std::pair("2019 Update 1", 1024), std::pair("2021.10", 1024), std::pair("2019", 512),
        std::pair("2018 Update 1", 512), std::pair("Suite V3.2.4", 512)}) {
    EXPECT_THAT(rows_of(std::string(log).replace(log.find(release), release.size(), other)),
                ElementsAre(fmt::format("reduce_scatter native:intel:2 2/2 {} 3", block), "barrier native 8/4 0 5"));
  }
}

TEST_F(ImportTest, ReadsTheJobAndAlgorithmFromEchoes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"srun -N2 -n16 -c 4 -J osu_test /opt/osu_bcast -x 5", "native 16/8"},
      {"$ mpirun -N 3 \\\n  --np=6 osu_bcast", "native 6/3"},
      {"mpirun -n 8 -H a:4,b:4 -mca coll_tuned_bcast_algorithm binomial osu_bcast", "native:openmpi:binomial 8/4"},
      {"mpirun -n 4 --mca coll_tuned_use_dynamic_rules 0 --mca coll_tuned_bcast_algorithm 2 osu_bcast", "native 4/2"},
      {"mpirun -n 4 --mca coll_tuned_reduce_algorithm 2 osu_bcast", "native 4/2"},
      {"mpiexec.hydra -n 4 -genv MPIR_CVAR_BCAST_INTRA_ALGORITHM binomial osu_bcast", "native:mpich:binomial 4/2"},
      {"+ export I_MPI_ADJUST_BCAST=1\n+ I_MPI_ADJUST_BCAST=3\n+ srun hostname\n+ srun osu_bcast",
       "native:intel:3 10/2"},
      {"+ I_MPI_ADJUST_BCAST=3\n+ srun -n 2 hostname", "native 10/2"},
      {"export I_MPI_ADJUST_BCAST=1\nunset I_MPI_ADJUST_BCAST", "native 10/2"},
      {"SLURM_NNODES=3\nSLURM_NTASKS=24", "native 24/8"},
      {"mpirun -np 8 taskset -c 3 numactl -N 1 osu_bcast", "native 8/2"},
      {"srun -n 16 -w cn[01-04] osu_bcast", "native 16/4"},
      {"srun -n 16 --nodes=2-2 osu_bcast", "native 16/8"},
      {"  NumNodes=3 NumCPUs=96 NumTasks=12 CPUs/Task=8", "native 12/4"},
      {"flux run -N2 -n16 osu_bcast", "native 16/8"},
      {"#PBS -l select=3:ncpus=32:mpiprocs=4,walltime=1:00\nmpirun osu_bcast", "native 12/4"},
      {"#BSUB -n 24\n#BSUB -R \"select[mem>9] span[ptile=8]\"\nmpirun osu_bcast", "native 24/8"},
      {"I_MPI_ADJUST_BCAST=0 mpirun osu_bcast", "native:intel:0 10/2"},
      {"MPICH_BCAST_INTRA_ALGORITHM=binomial srun osu_bcast", "native:mpich:binomial 10/2"},
      {"MVP_BCAST_INTRA_ALGORITHM=osu_knomial srun osu_bcast", "native:mvapich:osu_knomial 10/2"},
      {"mpirun_rsh -np 4 -hostfile h MV2_INTER_BCAST_TUNING=8 osu_bcast", "native:mvapich2:8 4/2"},
      {"mpirun -np 4 osu_reduce", "native 10/2"},
      {"mpirun -np $N osu_$name", "native 10/2"}};
  for (const auto& [echo, job] : cases) {
    EXPECT_THAT(rows_of(echo + osu_table("Broadcast"), {.ranks = 10, .ranks_per_node = 2}),
                ElementsAre("bcast " + job + " 64 2 mean"))
        << echo;
  }
}

TEST_F(ImportTest, PairsCommandsWithLaterTablesOrSaysThatItCannot) {
  const std::string commands = "mpirun -np 2 osu_allreduce\nmpirun -np 4 osu_allreduce";
  const std::string table = osu_table("Allreduce");
  EXPECT_THAT(rows_of(commands + table + table), ElementsAre(HasSubstr(" 2/1"), HasSubstr(" 4/1")));
  EXPECT_THAT(rows_of(commands + table), ElementsAre(HasSubstr(" 4/1")));
  EXPECT_THAT([&] { rows_of(commands + table + table + table); }, refuses_with("several commands"));
  EXPECT_THAT([&] { rows_of("I_MPI_ADJUST_ALLREDUCE='1:0-99;2' mpirun -n 2 osu_allreduce" + table); },
              refuses_with("names no single algorithm"));
  EXPECT_THAT([&] { rows_of(table); }, refuses_with("log:2: the log does not say how many ranks ran"));
}

TEST_F(ImportTest, DropsARowThatIsCutShort) {
  for (const char* last : {"128 3", "128 31.", "128 31.2", "128 31.25 and more\n"}) {
    EXPECT_EQ(rows_of(osu_table("Allgather", std::string("64 2.00\n") + last), {.ranks = 2}).size(), 1) << last;
    EXPECT_THAT(notes, Contains(HasSubstr("log:5: a row that is cut short")));
  }
  EXPECT_EQ(rows_of(osu_table("Allgather", "64 2.00\r\n128\t31,25"), {.ranks = 2}).back(),
            "allgather native 2/1 128 31.25 mean");
}

TEST_F(ImportTest, CountsElementsOfEachDatatype) {
  const std::string log = osu_table("Reduce_scatter_block", "8 1.00\n64 2.00\n3 0.25\n") +
                          "# Datatype: MPI_SIGNED_CHAR.\n\033[1m# Size Avg Latency(us)\033[0m\n8 3.00\n";
  EXPECT_THAT(rows_of(log, {.ranks = 3}), ElementsAre(HasSubstr("3/1 20 2"), HasSubstr("3/1 2 3")));
  EXPECT_THAT(notes, Contains(HasSubstr("log:6: a line whose size is out of order")));
}

TEST_F(ImportTest, ReadsFoldersAndTheNamesInThem) {
  std::filesystem::create_directories(folder.path("out/allreduce"));
  folder.write("out/allreduce/4_16ranks_run0.out", osu_table("Allreduce"));
  folder.write("out/alltoall-np32-4nodes-alg0.log", osu_table("All-to-All Personalized Exchange"));
  folder.write("out/job.err", "Loading modules");
  folder.write("out/program", {"\0", 1});
  folder.write("out/earlier.csv", "");
  EXPECT_THAT(rows_at(folder.path("out")),
              ElementsAre("allreduce native:openmpi:4 16/1 64 2 mean", "alltoall native 32/8 64 2 mean"));
  EXPECT_THAT(notes, Contains(HasSubstr("name: algorithm 0, 32 ranks, 8 per node")));
  EXPECT_THAT(notes, Contains(HasSubstr("job.err: the file is left out")));
}

TEST_F(ImportTest, ReadsTablesCutFromLogs) {
  const std::string table = "Processes;Size;Algorithm;Avg Latency(us)\n16;1024;0;9,5\n16;1024;6.0;3\n";
  const calibrate::JobFacts given{.collective = Collective::bcast, .ranks_per_node = 8};
  EXPECT_THAT(rows_of(table, given),
              ElementsAre("bcast native 16/8 1024 9.5 mean", "bcast native:openmpi:6 16/8 1024 3 mean"));
  EXPECT_THAT([&] { rows_of(table); }, refuses_with("--collective"));
  EXPECT_THAT(rows_of("np,size,avg_us,max_us\n4,8,1,2\n", {Collective::bcast, "ring", 0, 2}),
              ElementsAre("bcast ring 4/2 8 2"));
  const std::vector<calibrate::Measurement> rows = {{Collective::bcast, "native", 4, 1, 8, 1, true},
                                                    {Collective::bcast, "native", 4, 1, 8, 2}};
  EXPECT_EQ(calibrate::parse_measurements(calibrate::measurements_csv(rows), "t.csv"), rows);
}

TEST_F(ImportTest, TheCommandLeavesItsInputsAndOldOutputsWhole) {
  const std::string log = folder.write("log", osu_table("Allreduce"));
  const std::string output = folder.path("t.csv");
  EXPECT_THAT(run_tutti({"import", log, "-np", "4", "--ppn", "2", "--algorithm", "openmpi:4", "-o", output}).out,
              HasSubstr("wrote 1 row"));
  EXPECT_EQ(run_tutti({"import", log, "-o", output}).status, 2);
  EXPECT_EQ(run_tutti({"import", log, "-np", "4", "--algorithm", "rnig", "-o", output}).status, 2);
  EXPECT_EQ(run_tutti({"import", folder.path(""), "-np", "4", "-o", log}).status, 2);
  EXPECT_THAT(rows_at(output), ElementsAre("allreduce native:openmpi:4 4/2 64 2 mean"));
  EXPECT_EQ(read_text_file(log, ""), osu_table("Allreduce"));
}

// Down a chain of n ranks that passes on whole messages, rank i ends after about i + 1 hops, and the last after n - 1.
TEST(MeanOverRanks, IsComparedWithTheSimulatedMean) {
  const Machine machine = load_machine(find_platform(""));
  const calibrate::Measurement slowest{Collective::bcast, "chain(fanout=1,segment=0)", 8, 1, 8 * MiB, 1};
  calibrate::Measurement mean = slowest;
  mean.is_mean = true;
  const std::vector rows = {slowest, mean};
  const double ratio = 7 / ((1 + 2 + 3 + 4 + 5 + 6 + 7 + 7) / 8.0);
  calibrate::RowPlanner planner;
  std::vector<std::string> notes;
  const std::vector<Seconds> times = simulate_cases(machine, cases_in(rows, planner, notes));
  EXPECT_NEAR(times.at(0) / times.at(1), ratio, 0.01);
  const std::vector<calibrate::Measurement> estimated = with_slowest_ranks(rows, machine, "");
  EXPECT_EQ(estimated[0].seconds, 1);
  EXPECT_NEAR(estimated[1].seconds, ratio, 0.01);
}

}  // namespace
}  // namespace tutti::testing
