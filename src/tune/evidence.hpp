#pragma once

#include <map>
#include <span>

#include "calibrate/measurements.hpp"
#include "tune/outcome.hpp"

namespace tutti::tune {

// The real timings of one candidate, with repeated rows merged into their median.
struct Series {
  Candidate candidate;
  bool in_library = false;  // the rows say that the library's own implementation ran
  std::map<Bytes, Seconds> seconds;
};

// Measurements, sorted for the tuner.
struct Evidence {
  std::map<TuningCase, std::vector<Series>> series;
  std::string library;  // the selector that stands for `native`
  double noise = 0;     // the usual spread of repeated rows, as a share of their median
  bool has_library_rows = false;
  std::vector<std::string> notes;

  // Empty if nothing was measured there.
  std::span<const Series> of(const TuningCase& tuning_case) const;
  // The measured cases of the same collective, the most alike first.
  std::vector<TuningCase> near(const TuningCase& tuning_case) const;
  bool has_row(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const;
  // Whether the rows that speak for this case, which are the nearest job's or else all, time nothing but the default.
  bool times_only_the_default(const TuningCase& tuning_case) const;
  // The candidate that a row, or the user, means by a name. Throws InputError.
  Candidate candidate_named(Collective collective, const std::string& name) const;
};

// If `library` is empty, it is the vendor that the rows name, or else Open MPI.
Evidence gather_evidence(std::span<const calibrate::Measurement> rows, const std::string& library);

}  // namespace tutti::tune
