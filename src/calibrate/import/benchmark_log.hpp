#pragma once

#include <memory>

#include "calibrate/import/file_notes.hpp"
#include "calibrate/import/launch.hpp"

namespace tutti::calibrate {

// One table of the OSU micro-benchmarks or of IMB, with its sizes as printed.
struct BenchmarkTable {
  struct Row {
    Bytes size;
    Seconds seconds;
    std::size_t line;
  };
  // What the size of a reduce-scatter is.
  enum class Scattered : std::uint8_t { block, vector, vector_with_spare_element };

  bool is_imb = false;
  std::size_t line = 0;
  std::optional<Collective> collective;  // unknown if the title was cut off
  Rank ranks = 0;                        // only IMB prints these,
  Rank waiting_ranks = 0;                // and the rest of the job
  Scattered scattered = Scattered::vector;
  Bytes element_bytes = 4;
  bool is_mean = false;  // over the ranks, and not the slowest one's time
  std::shared_ptr<const Launch> launch;
  std::vector<Row> rows;
};

// The tables that time a blocking collective on host memory, among whatever else the text holds. Others, and rows
// without a valid time, get a note. Nothing if there is no table of either kind. Throws InputError.
std::optional<std::vector<BenchmarkTable>> find_benchmark_tables(std::string_view text, const std::string& file,
                                                                 FileNotes& notes);

// Tutti's size for a printed one: the block of a reduce-scatter. Nothing if some ranks' blocks are empty.
std::optional<Bytes> call_bytes(const BenchmarkTable& table, Collective collective, Rank ranks, Bytes size);

}  // namespace tutti::calibrate
