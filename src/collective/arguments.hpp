#pragma once

#include "collective/call.hpp"

namespace tutti::inline collective {

// What one rank knows about its call beyond the shape.
struct Arguments {
  Rank rank = 0;
  Rank root = 0;
  bool in_place = false;  // on this rank
  // Read only where the shape does not give the counts:
  //   allgatherv       receive_blocks
  //   reduce_scatter   send_blocks
  //   alltoallv, w     both; the same in place
  //   gatherv          receive_blocks at the root; elsewhere send_blocks, as Blocks::equal(the rank's count)
  //   scatterv         send_blocks at the root; elsewhere receive_blocks, likewise
  Blocks send_blocks;
  Blocks receive_blocks;
};

// The arguments that go with regular_shape(collective, layout, bytes).
Arguments regular_arguments(const Shape& shape, Bytes bytes, Rank rank, Rank root = 0);

// Where the rank's input lies at the start, and where its result lies at the end. Buffer::input is MPI's send buffer
// and Buffer::output its receive buffer (bcast's only one), both packed.
Operands operands_of(const Shape& shape, const Arguments& arguments);

}  // namespace tutti::inline collective
