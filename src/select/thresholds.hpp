#pragma once

#include "select/rules.hpp"

// Where a selector's own choice may change. Each value is the last before a change, so try it and the next; the
// lists are sorted, and may hold values at which nothing changes. Inner phases have thresholds of their own.
namespace tutti::inline select {

std::vector<Rank> rank_thresholds(const Layers& layers, Collective collective);
std::vector<Rank> ranks_per_node_thresholds(const Layers& layers, Collective collective);

// Values of Shape::count, for calls that are like `shape` in all else.
std::vector<Count> count_thresholds(const Layers& layers, Shape shape);

}  // namespace tutti::inline select
