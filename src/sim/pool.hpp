#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "support/error.hpp"

namespace tutti::inline sim {

using Index = std::uint32_t;
inline constexpr Index no_index = std::numeric_limits<Index>::max();

// No pool has more items than there are messages under way, so their limit is its limit. It stands for about 5 GB.
struct TooManyMessages : InputError {
  static constexpr Index limit = Index{1} << 25U;
  TooManyMessages()
      : InputError("more messages at once than the limit of " + std::to_string(limit) +
                   "; use fewer ranks or another algorithm") {}
};

// Items that are known by their index, stay in place, and are reused.
template <typename Item>
class Pool {
 public:
  // The item is as its last user left it. The arguments are for making one if none is free.
  template <typename... Arguments>
  Index take(Arguments&... arguments) {
    if (free_.empty()) return grow(arguments...);
    const Index index = free_.back();
    free_.pop_back();
    return index;
  }
  Index add(const Item& item) {
    const Index index = take();
    (*this)[index] = item;
    return index;
  }
  void release(Index index) { free_.push_back(index); }

  Item& operator[](Index index) { return chunks_[index / chunk_size][index % chunk_size]; }
  const Item& operator[](Index index) const { return chunks_[index / chunk_size][index % chunk_size]; }
  // Every index so far is below this.
  Index extent() const { return extent_; }
  Index in_use() const { return extent_ - static_cast<Index>(free_.size()); }

 private:
  static constexpr Index chunk_size = 512;

  template <typename... Arguments>
  [[gnu::noinline]] Index grow(Arguments&... arguments) {
    if (extent_ == TooManyMessages::limit) throw TooManyMessages();
    if (extent_ % chunk_size == 0) chunks_.emplace_back().reserve(chunk_size);
    chunks_.back().emplace_back(arguments...);
    return extent_++;
  }

  std::vector<std::vector<Item>> chunks_;
  std::vector<Index> free_;
  Index extent_ = 0;
};

}  // namespace tutti::inline sim
