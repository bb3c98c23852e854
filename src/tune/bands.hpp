#pragma once

#include <functional>
#include <optional>

#include "tune/outcome.hpp"

// From the best few at each size to a few rules.
namespace tutti::tune {

struct Preferences {
  double tolerance = 0;                // how much slower than the best a choice may be, as a share
  double noise = 0;                    // the share by which the default must be beaten
  std::optional<Candidate> incumbent;  // the default, if it competes
  // The time of a candidate; it may be `never` above the limit.
  std::function<Seconds(const Candidate&, Bytes, Seconds limit)> seconds;
};

// Findings come by rising size, and have their finalists. Both functions fill in the picks.
// This one changes its pick as seldom as it can, and favours those that stay good at the sizes next to their own.
void pick_by_size(std::vector<Finding>& findings, const Preferences& preferences);
// For a rule that cannot look at the size.
void pick_for_all_sizes(std::vector<Finding>& findings, const Preferences& preferences);

// Locates the sizes at which one pick gives way to the next, to an eighth of the gap between two findings.
std::vector<Band> bands_of(const std::vector<Finding>& findings, const Preferences& preferences);

// Gives the sizes outside a range, which is inclusive, to `other`.
std::vector<Band> confined(const std::vector<Band>& bands, Bytes least, Bytes most, const Candidate& other);

}  // namespace tutti::tune
