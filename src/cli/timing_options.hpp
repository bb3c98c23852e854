#pragma once

#include "calibrate/import/job_facts.hpp"
#include "calibrate/measurements.hpp"
#include "cli/command.hpp"

namespace tutti::cli {

// -np and --ppn, for logs that do not give them.
void add_job_facts(CLI::App& command, calibrate::JobFacts& given);

// From CSV files, logs and folders of logs. Prints its notes on standard error. Throws InputError.
std::vector<calibrate::Measurement> read_timings(const std::vector<std::string>& paths,
                                                 const calibrate::JobFacts& given);

}  // namespace tutti::cli
