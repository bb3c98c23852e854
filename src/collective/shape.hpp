#pragma once

#include "collective/collective.hpp"
#include "collective/layout.hpp"

namespace tutti::inline collective {

// What a call is to its caller: the user's own call, or a phase of another algorithm over some of its ranks.
enum class Scope : std::uint8_t { call, everyone, node, leaders };

// What every rank of a call agrees on. The choice of algorithm is a pure function of it.
struct Shape {
  Collective collective = Collective::barrier;
  Layout layout;
  // Elements in: the vector of bcast, reduce, allreduce and the scans; all blocks together for allgatherv and
  // reduce_scatter; one block for the other regular collectives. Zero for barrier and where counts are private.
  Count count = 0;
  // MPI promises only that type signatures match, so a user's call that does not reduce counts in single bytes.
  Bytes element_bytes = 1;
  bool commutative = true;
  bool builtin_operation = true;
  bool in_place = false;     // set only where all ranks must agree on it: never for a collective with a root
  bool equal_blocks = true;  // false if the counts of an allgatherv or reduce_scatter differ
  Scope scope = Scope::call;

  Rank size() const { return layout.size(); }
  Bytes bytes() const { return count * element_bytes; }
  bool operator==(const Shape&) const = default;
};

// The shape of a call as the command line gives it: `bytes` is the vector or one block, all blocks being equal.
// A reduction gets 4-byte elements if they fit, and single bytes otherwise.
Shape regular_shape(Collective collective, Layout layout, Bytes bytes);

}  // namespace tutti::inline collective
