#pragma once

#include <vector>

#include "platform/machine.hpp"

namespace tutti::calibrate {

// What the rows can tell anything about.
struct Reach {
  bool across_nodes = false;
  bool within_nodes = false;
};

// A figure of a machine that the fit scales, or several that move together.
struct FitParameter {
  std::string_view name;
  double spread;  // how far real machines lie from a typical one: a standard deviation of the natural logarithm
  double (*value)(const Machine& machine);
  void (*scale)(Machine& machine, double factor);
};

// A few broad ones, which bring a machine to the right order of magnitude.
std::vector<FitParameter> coarse_parameters(Reach reach);
// One for each figure that the machine has.
std::vector<FitParameter> fine_parameters(const Machine& machine, Reach reach);

// Scales each parameter by the exponential of its position.
Machine scaled(Machine machine, const std::vector<FitParameter>& parameters, const std::vector<double>& positions);

// Gives a figure that the machine leaves out a value to start from, since 0 cannot be scaled.
Machine with_every_figure(Machine machine);

}  // namespace tutti::calibrate
