#pragma once

#include <string>
#include <vector>

#include "support/team.hpp"
#include "sweep/point.hpp"

namespace tutti::sweep {

struct Job {
  std::vector<std::string> command;  // before a point's options: the path of tutti, run or replay, shared options
  std::vector<std::string> subject;  // after them: the program and its arguments, or the recording
  int at_once = 1;
  // Whether the first point runs alone, and the others too if it changes anything in the working folder.
  bool may_write_files = false;
  std::string logs;  // a folder to keep each run's output in; empty for none
};

struct Sweep {
  std::vector<Result> results;  // in the order given, less those that a signal cut off
  int stop_signal = 0;
};

// Runs each point in a process of its own. Those that have an error already are not run. The team divides
// the points, and each of its processes gets all results.
Sweep run_points(const Job& job, std::vector<Result> points, Team& team = alone());

}  // namespace tutti::sweep
