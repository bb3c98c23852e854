#pragma once

#include <functional>

#include "search/cost_estimator.hpp"

namespace tutti::search {

// The algorithms that may run one call, and how they would run it.
struct Field {
  // `entry` counts the algorithms. Null if the settings do not fit the call.
  using Planner = std::function<std::unique_ptr<Plan>(std::size_t entry, const Spec& settings)>;

  std::vector<Spec> algorithms;  // a likely winner first, since the rest are given up once they fall behind
  Planner plan;
  // Optional: a plan that is quicker to make and may be slower to run, or null. It is tried first.
  Planner draft;
  // Optional: whether a parameter may be varied. By default all may.
  std::function<bool(std::size_t entry, std::string_view parameter)> can_set;
  // Optional: the same algorithm with other phases that are worth a try.
  std::function<std::vector<Spec>(const Plan&)> other_phases;
};

struct Breadth {
  double reach = 1.5;               // those that take over so many times as long as the best are dropped
  double reach_of_drafts = 2;       // likewise, before they are finished
  std::size_t refined = 3;          // how many of the best algorithms have their settings varied
  bool tries_all_settings = false;  // whether every algorithm starts from each value that the catalogue lists
};

struct Contender {
  std::size_t entry = 0;
  Spec spec;
  Estimate cost;
};

// Estimates each algorithm of the field, and varies the settings of the best until nothing improves.
// Gives those within reach, the quickest first.
std::vector<Contender> explore(const CostEstimator& estimator, const Field& field, const Shape& shape, Bytes bytes,
                               const Breadth& breadth);

// The first so many, with at most `per_algorithm` settings of each algorithm.
std::vector<Contender> first_of(std::vector<Contender> contenders, std::size_t count, std::ptrdiff_t per_algorithm);

}  // namespace tutti::search
