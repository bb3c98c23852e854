#pragma once

#include "calibrate/import/file_notes.hpp"
#include "calibrate/import/job_facts.hpp"
#include "calibrate/measurements.hpp"

namespace tutti::calibrate {

// The rows in the output of OSU or IMB. `given` fills in what neither the text nor a tuning script's path says. Nothing
// if the text has no such table. Throws InputError.
std::optional<std::vector<Measurement>> parse_benchmark_log(std::string_view text, const std::string& file,
                                                            const JobFacts& given, FileNotes& notes);

struct ImportedTimings {
  std::vector<Measurement> rows;
  std::vector<std::string> notes;  // on what was assumed or left out
};

// Reads CSV files, logs, and folders with logs at any depth. Throws InputError, also if there are paths but no rows.
ImportedTimings import_timings(std::span<const std::string> paths, const JobFacts& given);

}  // namespace tutti::calibrate
