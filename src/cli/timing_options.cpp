#include "cli/timing_options.hpp"

#include <fmt/core.h>

#include "calibrate/import/import.hpp"
#include "platform/limits.hpp"

namespace tutti::cli {

void add_job_facts(CLI::App& command, calibrate::JobFacts& given) {
  command.add_option("-n,--np", given.ranks, "The ranks of a log that does not give them (also spelled -np)")
      ->type_name("N")
      ->check(number_between(1, most_ranks));
  command.add_option("--ppn", given.ranks_per_node, "Likewise, its ranks per node")
      ->type_name("K")
      ->check(number_between(1, most_ranks));
}

std::vector<calibrate::Measurement> read_timings(const std::vector<std::string>& paths,
                                                 const calibrate::JobFacts& given) {
  calibrate::ImportedTimings timings = calibrate::import_timings(paths, given);
  for (const std::string& note : timings.notes) fmt::print(stderr, "tutti: note: {}\n", note);
  return std::move(timings.rows);
}

}  // namespace tutti::cli
