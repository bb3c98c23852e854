#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "support/error.hpp"

namespace tutti {

using Index = std::uint32_t;
inline constexpr Index no_index = std::numeric_limits<Index>::max();

// No pool has more items than there are messages under way, so their limit is its limit. It stands for about 5 GB.
struct TooManyMessages : InputError {
  static constexpr Index limit = Index{1} << 25U;
  TooManyMessages() : InputError("more messages at once than the limit of " + std::to_string(limit)) {}
};

// Items that are known by their index, and reused. Taking one may move the others.
template <typename Item>
class Pool {
 public:
  // The item is as its last user left it.
  Index take() {
    if (free_.empty()) return grow();
    const Index index = free_.back();
    free_.pop_back();
    return index;
  }
  Index add(const Item& item) {
    const Index index = take();
    items_[index] = item;
    return index;
  }
  void release(Index index) { free_.push_back(index); }

  Item& operator[](Index index) { return items_[index]; }
  const Item& operator[](Index index) const { return items_[index]; }
  // Every index so far is below this.
  Index extent() const { return static_cast<Index>(items_.size()); }
  Index in_use() const { return static_cast<Index>(items_.size() - free_.size()); }

 private:
  Index grow() {
    if (items_.size() == TooManyMessages::limit) throw TooManyMessages();
    items_.emplace_back();
    return extent() - 1;
  }

  std::vector<Item> items_;
  std::vector<Index> free_;
};

}  // namespace tutti
