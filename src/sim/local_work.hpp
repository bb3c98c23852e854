#pragma once

#include <forward_list>

#include "collective/arguments.hpp"
#include "platform/cost_model.hpp"

namespace tutti::inline sim {

// What one rank's copies and reductions cost in one collective call. That depends on how much of the call's data fits
// in the cache, and on whether its scratch memory has been touched yet.
class LocalWork {
 public:
  struct Cost {
    Seconds core = 0;    // if no other rank uses the memory
    Seconds memory = 0;  // for which it occupies the memory of the whole node
  };

  // The costs and the shape must last until the call ends.
  void begin(const MemoryCosts& costs, const Shape& shape, const Arguments& arguments);

  Bytes bytes_of(Slice slice) const { return slice.count * shape_->element_bytes; }
  Buffer allocate(Count count);
  Cost copy(Slice to) { return write(to, costs_->copy_seconds_per_byte, 2); }
  // MPI's operations overwrite an operand, so a result that goes elsewhere takes a copy first.
  Cost reduce(Slice left, Slice right, Slice into) {
    const bool copies = into != left && into != right;
    return write(into, costs_->reduce_seconds_per_byte + (copies ? costs_->copy_seconds_per_byte : 0), 3);
  }
  // The page faults of writing to a slice.
  Seconds first_touch(Slice written) { return untouched_.empty() ? 0 : touch_fresh(written); }

 private:
  struct FreshBuffer {
    Buffer buffer;
    Count untouched;
  };

  Cost write(Slice into, Seconds seconds_per_byte, int passes) {
    const auto bytes = static_cast<double>(bytes_of(into));
    const double missed = costs_->missed_share(footprint_) * passes * bytes;
    return {seconds_per_byte * bytes + costs_->miss_seconds_per_byte * missed + first_touch(into),
            costs_->node_seconds_per_byte * missed};
  }
  void add_to_footprint(Count count);
  Seconds touch_fresh(Slice written);

  std::forward_list<FreshBuffer> untouched_;
  const MemoryCosts* costs_ = nullptr;
  const Shape* shape_ = nullptr;
  double footprint_ = 0;  // the bytes that the node's ranks work on, if all do as this one
  std::int32_t next_buffer_ = 0;
  bool pays_first_touch_ = false;
};

}  // namespace tutti::inline sim
