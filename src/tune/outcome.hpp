#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "select/rules.hpp"
#include "sim/simulation.hpp"

// The words that the parts of the tuner share.
namespace tutti::tune {

struct Job {
  Rank ranks = 0;
  Rank ranks_per_node = 0;  // on the fullest node

  std::string text() const;
  Layout layout() const { return Layout::in_blocks(ranks, ranks_per_node); }
  auto operator<=>(const Job&) const = default;
};

// The calls for which one row of rules is sought.
struct TuningCase {
  Collective collective = Collective::barrier;
  Job job;
  bool commutative = true;

  auto operator<=>(const TuningCase&) const = default;
};

// One way to run a call.
struct Candidate {
  std::string label;    // as it is printed
  Choice choice;        // auto for the library's own choice
  std::string library;  // the selector whose phases and fallbacks apply; empty for Tutti's own implementation

  bool is_default() const { return choice.spec.is_auto(); }
  bool operator==(const Candidate& other) const { return library == other.library && choice.spec == other.choice.spec; }
};

struct Timed {
  Candidate candidate;
  Seconds seconds = never;
};

// What was found at one size.
struct Finding {
  Bytes bytes = 0;
  Timed pick;
  std::vector<Timed> finalists;  // the quickest first
};

// Sizes above those of the band before.
struct Band {
  Bytes up_to = unbounded;  // inclusive
  Candidate candidate;
};

struct Outcome {
  TuningCase tuning_case;
  std::vector<Finding> findings;  // at the sizes that were asked for
  std::vector<Band> bands;        // from 0 without end

  bool keeps_default() const { return std::ranges::all_of(bands, &Candidate::is_default, &Band::candidate); }
};

// How far apart two sizes or counts are on a logarithmic scale.
inline double log_distance(std::int64_t a, std::int64_t b) {
  const auto log_of = [](std::int64_t value) { return std::log2(std::max(static_cast<double>(value), 0.5)); };
  return std::abs(log_of(a) - log_of(b));
}

// Of values above 0; 1 if there are none.
double geometric_mean(const std::vector<double>& values);
// Interpolates; `share` is 0.5 for the median. There must be a value.
double quantile(std::vector<double> values, double share);

}  // namespace tutti::tune
