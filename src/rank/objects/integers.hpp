#pragma once

#include "rank/objects/error.hpp"

namespace tutti::rank {

// An array of the program's, of either width: what lets a call and its large-count form share a body.
class Integers {
 public:
  Integers() = default;
  Integers(const int* values, const char* name) : values_(values), name_(name) {}
  Integers(const Count* values, const char* name) : values_(values), name_(name), wide_(true) {}

  // Whether the call has such an argument at all.
  explicit operator bool() const { return name_ != nullptr; }
  bool wide() const { return wide_; }

  Count operator[](Count i) const {
    if (!values_) fail(Fault::argument, "{} is a null pointer", name_);
    return wide_ ? static_cast<const Count*>(values_)[i] : static_cast<const int*>(values_)[i];
  }

  template <class T = Count>
  std::vector<T> first(Count length) const {
    std::vector<T> copy(to_size(non_negative(length, "length of an array", Fault::argument)));
    for (Count i = 0; i < length; ++i) copy[to_size(i)] = static_cast<T>((*this)[i]);
    return copy;
  }

 private:
  const void* values_ = nullptr;
  const char* name_ = nullptr;
  bool wide_ = false;
};

}  // namespace tutti::rank
