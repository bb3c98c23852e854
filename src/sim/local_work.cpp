#include "sim/local_work.hpp"

#include <algorithm>

namespace tutti::inline sim {

void LocalWork::begin(const MemoryCosts& costs, const Shape& shape, const Arguments& arguments) {
  untouched_.clear();
  costs_ = &costs;
  shape_ = &shape;
  footprint_ = 0;
  next_buffer_ = static_cast<std::int32_t>(Buffer::first_scratch);
  // A broadcast's only scratch is for pieces that come back to the root, which a library receives in place.
  pays_first_touch_ = costs.first_touch_seconds_per_byte > 0 && shape.collective != Collective::bcast;
  if (costs.cache_bytes == 0) return;
  const Operands operands = operands_of(shape, arguments);
  add_to_footprint(operands.input.buffer == operands.output.buffer
                       ? std::max(operands.input.count, operands.output.count)
                       : operands.input.count + operands.output.count);
}

Buffer LocalWork::allocate(Count count) {
  const Buffer buffer{next_buffer_++};
  add_to_footprint(count);
  if (pays_first_touch_ && count * shape_->element_bytes >= costs_->fresh_from) {
    untouched_.push_front({buffer, count});
  }
  return buffer;
}

void LocalWork::add_to_footprint(Count count) {
  footprint_ += static_cast<double>(count * shape_->element_bytes) * shape_->layout.most_per_node();
}

// Algorithms fill a buffer before they write any part of it again, so a count stands for the pages.
Seconds LocalWork::touch_fresh(Slice written) {
  const auto fresh = std::ranges::find(untouched_, written.buffer, &FreshBuffer::buffer);
  if (fresh == untouched_.end()) return 0;
  const Count touched = std::min(fresh->untouched, written.count);
  fresh->untouched -= touched;
  untouched_.remove_if([](const FreshBuffer& buffer) { return buffer.untouched == 0; });
  return costs_->first_touch_seconds_per_byte * static_cast<double>(touched * shape_->element_bytes);
}

}  // namespace tutti::inline sim
