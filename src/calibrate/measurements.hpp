#pragma once

#include <span>
#include <string>
#include <vector>

#include "collective/collective.hpp"
#include "support/units.hpp"

namespace tutti::calibrate {

// The time of one collective call on a real machine, with rank 0 as the root and ranks filling nodes in blocks.
struct Measurement {
  Collective collective = Collective::barrier;
  std::string algorithm;  // as spelled in the file, in lower case; see measured_algorithm.hpp
  Rank ranks = 0;
  Rank ranks_per_node = 0;
  Bytes bytes = 0;  // as --bytes means it
  Seconds seconds = 0;
  bool is_mean = false;  // of the ranks' times, as OSU gives it; otherwise it is the slowest rank's

  bool operator==(const Measurement&) const = default;
};

struct JobFacts;
class FileNotes;

// Reads CSV whose header names the six columns, in any order and among others. Repeated rows are all kept.
// Throws InputError, also if there are no rows.
std::vector<Measurement> read_measurements(const std::string& path);
std::vector<Measurement> parse_measurements(std::string_view text, std::string_view file_name);
// Also takes the columns of tables that were cut from OSU's output, with `given` standing in for missing ones.
std::vector<Measurement> parse_measurements(std::string_view text, const std::string& file_name, const JobFacts& given,
                                            FileNotes& notes);
// Whether one of the first lines is such a header.
bool is_measurement_table(std::string_view text);

std::string measurements_csv(std::span<const Measurement> rows);

}  // namespace tutti::calibrate
