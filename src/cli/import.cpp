#include "calibrate/import/import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "calibrate/measured_algorithm.hpp"
#include "cli/timing_options.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/quantity.hpp"
#include "support/table.hpp"

namespace tutti::cli {
namespace {

struct ImportOptions {
  std::vector<std::string> paths;
  calibrate::JobFacts given;
  std::string collective;
  std::string output;
};

// One line for each series, so that a wrong job or algorithm is easy to spot.
std::string import_summary(const std::vector<calibrate::Measurement>& rows) {
  std::map<std::tuple<Collective, Rank, Rank, std::string, bool>, std::vector<Bytes>> series;
  for (const calibrate::Measurement& row : rows) {
    series[{row.collective, row.ranks, row.ranks_per_node, row.algorithm, row.is_mean}].push_back(row.bytes);
  }
  Table table({"collective", "algorithm", ">ranks", ">per node", ">rows", ">from", ">to", "time of"});
  for (const auto& [key, sizes] : series) {
    const auto& [collective, ranks, ranks_per_node, algorithm, is_mean] = key;
    table.add_row({std::string(name_of(collective)), algorithm, std::to_string(ranks), std::to_string(ranks_per_node),
                   std::to_string(sizes.size()), readable_bytes(std::ranges::min(sizes)),
                   readable_bytes(std::ranges::max(sizes)), is_mean ? "mean rank" : "slowest rank"});
  }
  return table.text();
}

int run_import(ImportOptions options) {
  if (!options.collective.empty()) options.given.collective = parse_collective(options.collective);
  const std::vector<calibrate::Measurement> rows = read_timings(options.paths, options.given);
  const std::string named = calibrate::library_algorithm(options.given.algorithm, options.given.vendor);
  for (const calibrate::Measurement& row : rows) {
    if (row.algorithm == named)
      located("--algorithm", [&] { calibrate::parse_measured_algorithm(row.collective, named); });
  }
  if (options.output.empty()) {
    fmt::print("{}", calibrate::measurements_csv(rows));
    return 0;
  }
  claim_output(options.output);
  write_file(options.output, calibrate::measurements_csv(rows));
  fmt::print(options.output == "/dev/stdout" ? stderr : stdout, "{}\nwrote {} rows to {}\n", import_summary(rows),
             rows.size(), options.output);
  return 0;
}

Command::Action define_import(CLI::App& command) {
  const auto options = std::make_shared<ImportOptions>();
  command.add_option("FILE", options->paths, "Job logs, folders of them, or CSV files")->required();
  add_job_facts(command, options->given);
  command
      .add_option("--algorithm", options->given.algorithm,
                  "What ran, such as openmpi:4, where a file does not say (default: native)")
      ->type_name("SPEC");
  command.add_option("--collective", options->collective, "The collective, where a file does not say")
      ->type_name("NAME");
  command.add_option("--library", options->given.vendor, "Whose algorithm a bare number is (default: openmpi)")
      ->check(CLI::IsMember({"openmpi", "intel"}));
  command.add_option("-o,--output", options->output, "The file to write; default: standard output")
      ->type_name("FILE.csv");
  return [options] { return run_import(*options); };
}

const Command import_command("import", "Turn the output of the OSU or Intel MPI benchmarks into a file of timings",
                             "tutti import logs/ --ppn 16 -o timings.csv", define_import);

}  // namespace
}  // namespace tutti::cli
