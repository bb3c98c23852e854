#pragma once

#include <span>
#include <string>
#include <vector>

#include "calibrate/measurements.hpp"
#include "platform/machine.hpp"

namespace tutti::calibrate {

struct FitSettings {
  std::string native_selector;  // stands for the library in rows of `native`; empty to skip those rows
  std::string start;            // a platform, other than XML, whose topology is kept; empty to fit one
  bool hold_out = true;         // keep some rows out of the fit, to judge it by
  double effort = 1;            // scales the number of messages that the fit may simulate
  std::string hostfile;         // the nodes that were measured; empty for the platform's first
  std::string output;           // the platform file's path, from which it names a topology file
};

struct FittedRow {
  std::size_t row;  // its position among the measurements
  Seconds predicted;
  bool held_out;
};

struct Fit {
  Machine machine;
  std::string toml;                // the same, as a platform file
  std::vector<FittedRow> rows;     // those that were simulated, which of large jobs are only some
  std::vector<std::string> notes;  // on rows that could not be used, and figures that the rows leave open
};

// Throws InputError if fit_platform() would refuse them. Call it before measuring.
void check_fit_settings(const FitSettings& settings);

// Finds the physical parameters under which the simulator best predicts the rows. The result depends on nothing else.
// Throws InputError if no row can be simulated.
Fit fit_platform(std::span<const Measurement> rows, const FitSettings& settings = {});

}  // namespace tutti::calibrate
