#pragma once

#include "tune/tuner.hpp"

namespace tutti::tune {

std::string tuning_json(const Tuning& tuning);

// What to measure where the rows time only the default; empty if they never do.
std::string measuring_advice(const Tuning& tuning);

// The rest need the gains.
std::vector<std::string> call_headings(const Tuning& tuning);
std::vector<std::string> call_cells(const Tuning& tuning, const TunedCall& call);
// Every call, and the gain in all.
std::string tuning_table(const Tuning& tuning);

struct GainSummary {
  std::string_view basis;  // "measured" or "predicted"
  std::size_t calls;
  double mean;  // geometric
  double most;
};
// Measured and predicted gains are never averaged together.
std::vector<GainSummary> gains_by_basis(const Tuning& tuning);

// Over all calls that a selector's default can run.
std::vector<double> gains_over(const std::string& selector, std::span<const TunedCall> calls);

}  // namespace tutti::tune
