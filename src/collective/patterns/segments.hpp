#pragma once

#include "collective/slice.hpp"

namespace tutti::inline collective {

// A vector cut into equal segments for a pipeline; the last may be short. An empty vector has one empty segment.
class Segments {
 public:
  explicit Segments(Count total) : Segments(total, 0, 1) {}
  // A segment holds the nearest whole number of elements. A size below one element leaves the vector whole.
  Segments(Count total, Bytes segment_bytes, Bytes element_bytes) : total_(total), length_(total) {
    if (element_bytes > 0 && segment_bytes >= element_bytes) {
      length_ = std::min(total, (segment_bytes + (element_bytes - 1) / 2) / element_bytes);
    }
    count_ = length_ == total ? 1 : (total + length_ - 1) / length_;
  }

  Count count() const { return count_; }
  Count length() const { return length_; }
  bool has(Count index) const { return index >= 0 && index < count_; }
  Span operator[](Count index) const { return {index * length_, std::min(length_, total_ - index * length_)}; }
  // With so many full segments fewer.
  Segments without(Count segments) const {
    Segments rest = *this;
    rest.total_ -= segments * length_;
    rest.count_ -= segments;
    return rest;
  }

 private:
  Count total_;
  Count length_;
  Count count_;
};

}  // namespace tutti::inline collective
