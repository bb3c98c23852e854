#pragma once

#include "protocol/shared_memory.hpp"
#include "world/run.hpp"

namespace tutti::world {

// Whether there are many ranks for each of this machine's cores.
bool is_crowd(Rank ranks);

// Decides how the ranks share this machine, and tells them that and the costs that they apply themselves.
void brief_ranks(protocol::Header& header, Rank ranks, const CostModel& model, const RunSettings& settings);

}  // namespace tutti::world
