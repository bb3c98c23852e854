#pragma once

#include <string>
#include <vector>

#include "select/condition.hpp"

namespace tutti::tune {

struct MpichLeaf {
  Condition when;
  std::string key;         // in full: "algorithm=MPIR_Bcast_intra_binomial"
  std::string parameters;  // the members of its object: "\"k=2\": {}"
};

// The JSON object in which a call reaches the first leaf whose condition holds. The last leaf must hold for all calls.
// MPICH never goes back up its tree, so later leaves are repeated under each branch that might not match.
std::string mpich_tree(const std::vector<MpichLeaf>& leaves, int indent);

}  // namespace tutti::tune
