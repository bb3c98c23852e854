// The annotations that fold memory.
#include <fmt/core.h>
#include <smpi/annotations.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "rank/client/client.hpp"
#include "rank/fold/folded_memory.hpp"
#include "rank/fold/shared_state.hpp"

namespace tutti::annotations {
namespace {

// In order, and joined where they touch.
std::vector<fold::Range> folded_ranges(std::size_t size, const std::size_t* offsets, int count) {
  std::vector<fold::Range> given;
  for (int i = 0; i < count; ++i) {
    const std::size_t start = offsets[2 * i], end = offsets[2 * i + 1];
    if (start > end || end > size) {
      client::abort(1, fmt::format("SMPI_PARTIAL_SHARED_MALLOC: {} to {} is no range of {} bytes", start, end, size));
    }
    if (start < end) given.push_back({static_cast<Bytes>(start), static_cast<Bytes>(end)});
  }
  std::ranges::sort(given, {}, &fold::Range::start);
  std::vector<fold::Range> ranges;
  for (const fold::Range& range : given) {
    if (ranges.empty() || ranges.back().end < range.start) ranges.push_back(range);
    ranges.back().end = std::max(ranges.back().end, range.end);
  }
  return ranges;
}

}  // namespace
}  // namespace tutti::annotations

void* tutti_partial_shared_malloc(std::size_t size, const std::size_t* offsets, int ranges) {
  using namespace tutti;
  const std::vector<fold::Range> folded = annotations::folded_ranges(size, offsets, ranges);
  const auto [state, file] = fold::shared_state();
  if (state == nullptr || !state->settings.folds_annotated || folded.empty()) return std::malloc(size);
  void* const memory = fold::allocate({.size = static_cast<Bytes>(size),
                                       .folded = folded,
                                       .block_bytes = state->settings.block_bytes,
                                       .shared_file = file,
                                       .totals = &state->totals});
  if (memory != nullptr) return memory;
  client::abort(1,
                fmt::format("SMPI_SHARED_MALLOC cannot fold {} more bytes; see vm.max_map_count and ulimit -v", size));
}

void* tutti_shared_malloc(std::size_t size) {
  const std::array<std::size_t, 2> all = {0, size};
  return tutti_partial_shared_malloc(size, all.data(), 1);
}

void tutti_shared_free(void* memory) {
  if (!tutti::fold::release(memory)) std::free(memory);
}
