#pragma once

#include "protocol/folding.hpp"

namespace tutti::fold {

struct SharedState {
  protocol::FoldingState* state = nullptr;  // null outside `tutti run`
  int file = -1;
};

// Mapped when it is first asked for.
const SharedState& shared_state();

}  // namespace tutti::fold
