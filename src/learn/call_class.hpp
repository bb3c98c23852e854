#pragma once

#include <string>

#include "select/condition.hpp"

namespace tutti::learn {

// The calls that are learned together, and that one rule then covers.
struct CallClass {
  Collective collective = Collective::barrier;
  Rank ranks = 1;
  Node nodes = 1;
  Rank ranks_per_node = 1;
  Bytes most_bytes = 0;  // a power of two, and all sizes are over half of it; 0 if the calls have no agreed size
  bool blocked = true;
  bool commutative = true;
  bool in_place = false;  // told apart only for the alltoalls, where it takes a copy of everything

  auto operator<=>(const CallClass&) const = default;
};

CallClass class_of(const Shape& shape);

// Holds for the calls of that class and for no others, and never for a phase: phases must stay as they were timed.
Condition condition_of(const CallClass& calls);

// Whether any algorithm would send a message for it.
bool communicates(const Shape& shape);

}  // namespace tutti::learn
