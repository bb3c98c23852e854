#pragma once

#include <vector>

#include "platform/machine.hpp"

namespace tutti::calibrate {

// What the rows can tell anything about.
struct Reach {
  bool across_nodes = false;
  bool within_nodes = false;
};

// A figure of a machine, or several that move together.
struct Knob {
  std::string_view name;
  void (*scale)(Machine& machine, double factor);
};

// A few broad knobs, which bring a machine to the right order of magnitude.
std::vector<Knob> coarse_knobs(Reach reach);
// One for each figure.
std::vector<Knob> fine_knobs(const Machine& machine, Reach reach);

// Scales by the exponential of each knob's position.
Machine turned(Machine machine, const std::vector<Knob>& knobs, const std::vector<double>& positions);

// Gives a figure that the machine leaves out a value to start from, since 0 cannot be scaled.
Machine with_every_figure(Machine machine);

}  // namespace tutti::calibrate
