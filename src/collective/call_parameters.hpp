#pragma once

#include "collective/shape.hpp"

namespace tutti::inline collective {

// What one rank passes to a collective call, apart from its buffers and its lists of counts. It is plain data in which
// any bit pattern can be read, so that it can cross from one process to another.
struct CallParameters {
  Collective collective = Collective::barrier;
  bool in_place : 1 = false;
  bool commutative : 1 = true;
  bool builtin_operation : 1 = true;
  Rank rank = 0;  // in the communicator
  Rank root = 0;
  Count count = 0;  // as in Shape
  Bytes element_bytes = 1;
};

// Leaves out all that the ranks of one call need not agree on.
inline Shape shape_of(const CallParameters& call, Layout layout, bool equal_blocks = true) {
  const Collective collective = call.collective;
  const bool has_count = collective != Collective::barrier && !has_private_counts(collective) && call.element_bytes > 0;
  return {.collective = collective,
          .layout = layout,
          .count = has_count ? call.count : 0,
          .element_bytes = call.element_bytes > 0 ? call.element_bytes : 1,
          .commutative = call.commutative || !reduces(collective),
          .builtin_operation = (call.builtin_operation && call.commutative) || !reduces(collective),
          .in_place = call.in_place && !has_root(collective) && !is_scan(collective),
          .equal_blocks = equal_blocks || !counts_all_blocks(collective)};
}

}  // namespace tutti::inline collective
