#pragma once

#include <string>

#include "world/collective_calls.hpp"
#include "world/point_to_point.hpp"

namespace tutti::world {

struct WorldView {
  const Ledger& ledger;
  const Communicators& communicators;
  const PointToPoint& messages;
  const CollectiveCalls& collectives;
};

// Who waits in which call for whom. Each group of ranks gets an indented line, with the line break before it.
std::string describe_waits(const WorldView& world);

}  // namespace tutti::world
