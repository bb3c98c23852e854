#include <algorithm>
#include <cmath>
#include <random>

#include "calibrate/fit_report.hpp"
#include "calibrate/measured_algorithm.hpp"
#include "harness/harness.hpp"
#include "sim/predict.hpp"

namespace tutti::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string csv_header = "collective,algorithm,ranks,ranks_per_node,bytes,seconds\n";

TEST(Measurements, AreReadHoweverTheyWereSaved) {
  const TemporaryFolder folder;
  const calibrate::Measurement row{Collective::bcast, "chain(fanout=2,segment=1kib)", 1024, 4, 65536, 1.5e-5};
  for (const std::string& text : {
           csv_header + "bcast,\"chain(fanout=2,segment=1KiB)\",1024,4,65536,1.5e-05\n",
           (csv_header + "bcast,chain(fanout=2,segment=1KiB),1024.0,4,64KiB,0.000015,,\n,,,,,\n").append(csv_header),
           std::string("Timings, March\r\n\r\nSeconds;Note;Bytes;PPN;Ranks;Algorithm;Collective\r\n# remark\r\n"
                       "1,5E-05;\"two\nlines\";65.536;4;1.024;chain(fanout=2,segment=1KiB); MPI_Bcast "),
           std::string("collective\talgorithm\tranks\tRanks per node\tbytes\tseconds\r"
                       "bcast\tchain(fanout=2,segment=1KiB)\t1,024\t4\t65,536\t1.5e-5\r"),
       }) {
    EXPECT_THAT(calibrate::read_measurements(folder.write("t.csv", text)), ElementsAre(row)) << text;
  }
}

TEST(Measurements, FaultsNameTheLineAndTheCause) {
  const auto reading = [](const std::string& text) { return [=] { calibrate::parse_measurements(text, "t.csv"); }; };
  EXPECT_THAT(reading(""), refuses_with("no header"));
  EXPECT_THAT(reading(csv_header), refuses_with("no measurements"));
  EXPECT_THAT(reading("collective,algorithm,ranks,ranks_per_node,bytes,time\n"), refuses_with("no column 'seconds'"));
  EXPECT_THAT(reading(csv_header + "\nbcast,native,4,1,8,nan\n"), refuses_with("t.csv:3: seconds is 'nan'"));
  EXPECT_THAT(reading(csv_header + "bcast,native,0,1,8,1\n"), refuses_with("ranks is '0'"));
  EXPECT_THAT(reading(csv_header + "bcast,native,4,1,8,1,5\n"), refuses_with("7 cells"));
  EXPECT_THAT(reading(csv_header + "bcast,native,4,1,8\n"), refuses_with("no value for 'seconds'"));
  EXPECT_THAT(reading(csv_header + "bcast,native,4,1,8.000,1\n"), refuses_with("two ways"));
  EXPECT_THAT(reading(csv_header + "bcast,\"native,4,1,8,1\n"), refuses_with("t.csv:2: a quotation mark"));
}

TEST(Measurements, ComeBackAsWritten) {
  std::mt19937 random(7);
  const std::array algorithms = {"native", "native:openmpi:2(fanout=3,segment=1kib)", "two_level(inter=ring)"};
  std::vector<calibrate::Measurement> rows;
  for (int i = 0; i < 200; ++i) {
    const auto per_node = static_cast<Rank>(1 + random() % 64);
    rows.push_back({all_collectives[random() % all_collectives.size()], algorithms[random() % algorithms.size()],
                    per_node * static_cast<Rank>(1 + random() % 4096), per_node, static_cast<Bytes>(random()),
                    static_cast<double>(1 + random() % 999'999) / 1e9});
  }
  rows.push_back(rows.front());
  EXPECT_EQ(calibrate::parse_measurements(calibrate::measurements_csv(rows), "t.csv"), rows);
}

TEST(MeasuredAlgorithms, TellTheLibraryFromTutti) {
  const Spec ring = parse_spec(Collective::allreduce, "ring");
  const calibrate::MeasuredAlgorithm ours = calibrate::parse_measured_algorithm(Collective::allreduce, "openmpi:4");
  const calibrate::MeasuredAlgorithm theirs =
      calibrate::parse_measured_algorithm(Collective::allreduce, " Native:OpenMPI:4");
  EXPECT_TRUE(!ours.in_library && ours.spec == ring);
  EXPECT_TRUE(theirs.in_library && theirs.spec == ring && theirs.vendor == "openmpi" && theirs.vendors_name == "4");
  EXPECT_TRUE(calibrate::parse_measured_algorithm(Collective::allreduce, "native:intel:99").spec.is_auto());
  EXPECT_THAT([] { calibrate::parse_measured_algorithm(Collective::allreduce, "rung"); }, refuses_with("did you mean"));
}

Machine slow_machine() {
  return {.node = {.cores = 2, .reduce_bandwidth = 1e9, .copy_bandwidth = 4e9},
          .memory = {9e9, 3e9, 400e-9},
          .adapter = {125e6, 120e6, 20e-6},
          .messages = {.eager_limit = 48 * KiB, .send_overhead = 2e-6, .receive_overhead = 3e-6}};
}

std::vector<calibrate::Measurement> simulated_rows(const Machine& machine) {
  using enum Collective;
  calibrate::RowPlanner planner;
  std::vector<calibrate::Measurement> rows;
  for (const auto& [collective, algorithm] : {std::pair(allreduce, "native:openmpi:3"), std::pair(allgather, "ring"),
                                              std::pair(bcast, "openmpi:6"), std::pair(gather, "direct")}) {
    for (const Layout layout : {Layout::in_blocks(2, 2), Layout::in_blocks(3, 1), Layout::in_blocks(6, 2)}) {
      for (Bytes bytes = 8; bytes <= 2 * MiB; bytes *= 8) {
        calibrate::Measurement row{collective, algorithm, layout.size(), layout.most_per_node(), bytes};
        Placement placement;
        for (Rank rank = 0; rank < layout.size(); ++rank) placement.push_back(layout.node_of(rank));
        row.seconds = predict(*make_platform(machine, 3), placement, *planner.plan(row), bytes).seconds;
        rows.push_back(row);
      }
    }
  }
  return rows;
}

TEST(Fit, RecoversAMachineDespiteWildRows) {
  const std::vector<calibrate::Measurement> truth = simulated_rows(slow_machine());
  std::vector<calibrate::Measurement> rows = truth;
  for (std::size_t i = 0; i < rows.size(); i += 20) rows[i].seconds *= 10;
  const calibrate::Fit fit = calibrate::fit_platform(rows);
  EXPECT_NEAR(fit.machine.adapter.bandwidth / 125e6, 1, 0.05);
  EXPECT_NEAR(fit.machine.adapter.latency / 20e-6, 1, 0.2);
  std::vector<double> errors;
  for (const calibrate::FittedRow& row : fit.rows) {
    if (row.held_out) errors.push_back(std::abs(row.predicted / truth[row.row].seconds - 1));
  }
  ASSERT_EQ(errors.size(), rows.size() / 4);
  std::ranges::sort(errors);
  EXPECT_LT(errors[errors.size() / 2], 0.03);
  const Calibration stored = read_machine(fit.toml, "fitted").calibration;
  EXPECT_EQ(stored.held_out_calls, errors.size());
  EXPECT_EQ(stored.measured.nodes, 3);
  EXPECT_EQ(stored.measured.bytes, 2 * MiB);
  EXPECT_LT(stored.median_error, 0.04);
  EXPECT_EQ(calibrate::fit_platform(rows).toml, fit.toml);
}

TEST(Fit, SaysWhatItLeftOutAndWhatItAssumed) {
  const std::vector<calibrate::Measurement> rows =
      calibrate::parse_measurements(csv_header +
                                        "bcast,binomial,4,1,8,1e-5\nbcast,native,4,1,8,1e-5\nbcast,secret,4,1,8,1e-5\n"
                                        "alltoall,pairwise,1000000,1,8,1\n",
                                    "t.csv");
  const calibrate::Fit fit = calibrate::fit_platform(rows);
  EXPECT_THAT(fit.rows,
              ElementsAre(::testing::Field(&calibrate::FittedRow::predicted, ::testing::DoubleNear(1e-5, 3e-7))));
  for (const char* note : {"rows of 'native'", "bcast secret", "too long", "memory.latency"}) {
    EXPECT_THAT(fit.notes, Contains(HasSubstr(note)));
  }
  EXPECT_THAT(calibrate::fit_report(fit, rows), HasSubstr("the fit is not tested"));
  EXPECT_EQ(calibrate::fit_platform(rows, {.native_selector = "openmpi"}).rows.size(), 2);
  EXPECT_THAT([&] { calibrate::fit_platform(std::span(rows).subspan(1)); }, refuses_with("no row can be fitted"));
}

}  // namespace
}  // namespace tutti::testing
