#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace tutti::inline support {

// Values that go by a small number from put() until take(). The numbers are dense, and are used again.
template <typename T, typename Id = std::uint32_t>
class SlotTable {
 public:
  Id put(T value) {
    if (unused_.empty()) {
      values_.push_back(std::move(value));
      return static_cast<Id>(values_.size() - 1);
    }
    const Id id = unused_.back();
    unused_.pop_back();
    (*this)[id] = std::move(value);
    return id;
  }

  T take(Id id) {
    unused_.push_back(id);
    return std::move((*this)[id]);
  }

  T& operator[](Id id) { return values_[static_cast<std::size_t>(id)]; }

 private:
  std::vector<T> values_;
  std::vector<Id> unused_;
};

}  // namespace tutti::inline support
