#pragma once

#include "tune/evidence.hpp"
#include "tune/timer.hpp"

namespace tutti::tune {

// Simulated times, corrected by real ones. At a measured point the answer is the measurement. Thread-safe.
class Estimator {
 public:
  // There must be a timer for each job of the evidence, and for each that is asked about.
  Estimator(const Timers& timers, const Evidence& evidence) : timers_(timers), evidence_(evidence) {}

  // May give `never` for a time above the limit.
  Seconds seconds(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes, Seconds limit = never) const;
  Seconds simulated(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes,
                    Seconds limit = never) const;

 private:
  // A measurement, with the candidate that it timed.
  struct Sample {
    const Candidate* candidate;
    Seconds seconds;
  };
  using Samples = std::map<Bytes, std::vector<Sample>>;

  Seconds at_measured_job(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes, Seconds limit) const;
  Seconds from_like_calls(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes, Seconds limit) const;
  Samples like_calls(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const;
  double factor_of_others(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const;
  Spec what_runs(const TuningCase& tuning_case, const Candidate& candidate, Bytes bytes) const;

  const Timers& timers_;
  const Evidence& evidence_;
};

}  // namespace tutti::tune
