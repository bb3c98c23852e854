#pragma once

#include <span>

#include "calibrate/measured_algorithm.hpp"
#include "calibrate/measurements.hpp"
#include "native/stopwatch.hpp"

namespace tutti::native {

// A measuring job, from MPI_Init to MPI_Finalize. Every rank makes the same calls and keeps the same rows, and the
// first also writes them out as they come.
class MeasurementRun {
 public:
  // `expected` are the rows, or some like them, for which the library must be prepared before it starts.
  // `output` may be empty. Throws InputError.
  MeasurementRun(const std::string& library, std::string output, std::span<const calibrate::Measurement> expected);

  const Stopwatch& stopwatch() const { return *stopwatch_; }
  bool speaks() const { return stopwatch_->rank() == 0; }
  calibrate::RowPlanner& planner() { return planner_; }

  // Fills in the seconds of a row, and keeps it unless it is refused.
  Timing measure(calibrate::Measurement row, Seconds budget);
  const std::vector<calibrate::Measurement>& rows() const { return rows_; }

  void finish() { stopwatch_->finish(); }

 private:
  std::string describe(const calibrate::Measurement& row, Trial& trial);
  void save_last_row() const;

  std::string output_;
  Stopwatch* stopwatch_ = nullptr;
  calibrate::RowPlanner planner_;
  std::vector<calibrate::Measurement> rows_;
};

}  // namespace tutti::native
