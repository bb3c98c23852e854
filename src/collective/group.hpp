#pragma once

#include "collective/shape.hpp"

namespace tutti::inline collective {

// Some ranks of a communicator, renumbered from 0, as one of them sees it.
struct Group {
  Layout layout;
  Scope scope = Scope::call;
  Rank rank = 0;
  // Member i is rank first + i * stride of the communicator, or that entry of `table`.
  Rank first = 0;
  Rank stride = 1;
  const Rank* table = nullptr;

  Rank in_communicator(Rank member) const {
    const Rank index = first + member * stride;
    return table ? table[index] : index;
  }

  Group everyone() const;
  // The ranks on this rank's node.
  Group node() const;
  // One rank from each node: those in this rank's position. Other positions than the leader's need a uniform, blocked
  // layout.
  Group across_nodes() const;
};

}  // namespace tutti::inline collective
