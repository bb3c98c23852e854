#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sim/predict.hpp"
#include "sim/traffic.hpp"

namespace tutti::inline sim {

// Calls to be timed: each algorithm at each size.
struct Lineup {
  Collective collective = Collective::barrier;
  std::vector<Bytes> sizes;
  std::vector<Spec> algorithms;  // none for the selector's choice alone
  bool whole_catalogue = false;  // adds the selector's choice, and every algorithm with its standard settings
  Rank root = 0;
  bool count_traffic = false;
};

struct TimedCall {
  Bytes bytes = 0;
  std::unique_ptr<Plan> plan;
  std::string algorithm;  // what runs, with its phases
  bool is_selected = false;
  Prediction prediction;
  std::unique_ptr<Traffic> traffic;
  std::string left_out;  // why an entry of the whole catalogue has no time; empty if it has one
};

// Simulates on all cores. Calls come by size, then the quickest first. `layout` is that of the placement.
std::vector<TimedCall> time_calls(const Platform& platform, const Placement& placement, Layout layout,
                                  const Selector& selector, const Lineup& lineup);

}  // namespace tutti::inline sim
