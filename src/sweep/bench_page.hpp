#pragma once

#include <span>
#include <string>

#include "support/units.hpp"

namespace tutti::sweep {

struct BenchRow {
  Rank ranks = 0;
  Rank asked_per_node = 0;  // 0 for the default
  Bytes bytes = 0;
  Seconds seconds = 0;
  std::string curve;      // the algorithm or selector that the row belongs to
  std::string algorithm;  // what ran
};

// A self-contained page: time by size for each job, and time by ranks for each size.
std::string bench_page(std::span<const BenchRow> rows, const std::string& title, const std::string& subtitle);

}  // namespace tutti::sweep
