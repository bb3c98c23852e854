#include "collective/shape.hpp"

#include <fmt/core.h>

#include "support/error.hpp"

namespace tutti::inline collective {

Shape regular_shape(Collective collective, Layout layout, Bytes bytes) {
  // Some algorithms hold a block for every pair of ranks, and that total must fit in 64 bits.
  if (static_cast<double>(bytes) * layout.size() * layout.size() > 0x1p62 && collective == Collective::alltoall) {
    throw InputError(fmt::format("blocks of {} bytes between {} ranks are past the limit", bytes, layout.size()));
  }
  if (static_cast<double>(bytes) * layout.size() > 0x1p60) {
    throw InputError(
        fmt::format("{} bytes on each of {} ranks are past the limit of 2^60 in all", bytes, layout.size()));
  }
  Shape shape{.collective = collective, .layout = layout};
  if (collective == Collective::barrier || has_private_counts(collective)) return shape;
  if (reduces(collective) && bytes % 4 == 0) shape.element_bytes = 4;
  shape.count = bytes / shape.element_bytes;
  if (counts_all_blocks(collective)) shape.count *= layout.size();
  return shape;
}

}  // namespace tutti::inline collective
