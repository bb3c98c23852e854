#pragma once

#include "calibrate/measured_algorithm.hpp"
#include "platform/machine.hpp"
#include "sim/predict.hpp"

namespace tutti::calibrate {

// The measurements that one simulation predicts: the same steps, on the same layout, at the same size.
struct FitCase {
  std::unique_ptr<Plan> plan;
  Bytes bytes = 0;
  std::vector<std::size_t> rows;
  Seconds seconds = 0;    // their median
  std::int64_t cost = 0;  // of simulating it, in messages
  double weight = 1;      // more if it stands for like cases that are not fitted
  bool is_mean = false;
  std::span<const HostId> hosts;  // the job's nodes; empty for the platform's first
};

struct FitCases {
  std::vector<FitCase> fitted;
  std::size_t sample = 0;  // so many at the end of `fitted` are quick to simulate, and spread like the whole
  std::vector<FitCase> held_out;
  std::vector<std::string> notes;
};

// All the cases that Tutti can simulate, with notes on the other rows. The planner must outlive them.
std::vector<FitCase> cases_in(std::span<const Measurement> rows, RowPlanner& planner, std::vector<std::string>& notes);

// Chooses cases to fit whose costs add up to about `budget`, spread over algorithms, layouts and sizes, and further
// ones to judge the fit by. The planner must outlive them. Throws InputError if there are none.
FitCases choose_cases(std::span<const Measurement> rows, RowPlanner& planner, std::int64_t budget, bool hold_out);

// On all cores.
std::vector<Prediction> predict_cases(const Machine& machine, std::span<const FitCase> cases);
// The time that each case's rows measure: the slowest rank's, or the mean.
std::vector<Seconds> simulate_cases(const Machine& machine, std::span<const FitCase> cases);

}  // namespace tutti::calibrate
