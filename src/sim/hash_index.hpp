#pragma once

#include <utility>

#include "sim/pool.hpp"

namespace tutti::inline sim {

// Spreads the bits of a number over the low 32.
constexpr std::uint64_t scramble(std::uint64_t bits) { return ((bits ^ bits >> 32U) * 0x9e3779b97f4a7c15U) >> 32U; }

// A hash under which neighbours who talk to neighbours get neighbouring slots, which keeps a large table in the cache.
constexpr std::uint64_t hash_of_pair(std::int32_t from, std::int32_t to, std::uint64_t salt = 0) {
  return static_cast<std::uint64_t>(to) +
         scramble(static_cast<std::uint32_t>(from - to) + (salt << 24U) + (salt >> 40U));
}

// The two ends of a message, as ranks or as hosts.
struct Ends {
  std::int32_t from = -1;
  std::int32_t to = -1;
  std::uint64_t hash() const { return hash_of_pair(from, to); }
  bool operator==(const Ends&) const = default;
};

// Finds the items of a pool by their `key`, which has hash() and ==. It chains through their `next_in_slot`.
template <typename Item>
class HashIndex {
 public:
  explicit HashIndex(Pool<Item>& items) : items_(&items), slots_(64, no_index) {}

  // The place that holds the item's index, or no_index. It lasts until the next insertion or erasure.
  Index& find(const decltype(Item::key)& key) {
    Index* place = &slot_of(key);
    while (*place != no_index && !((*items_)[*place].key == key)) place = &(*items_)[*place].next_in_slot;
    return *place;
  }

  // `place` is where find() came up empty for the item's key.
  void insert(Index item, Index& place) {
    (*items_)[item].next_in_slot = no_index;
    place = item;
    if (2 * ++size_ > slots_.size()) grow();
  }
  void insert(Index item) { insert(item, find((*items_)[item].key)); }
  void erase(Index& place) {
    place = (*items_)[place].next_in_slot;
    --size_;
  }
  // `item` has the key of the one that it replaces.
  void replace(Index& place, Index item) {
    (*items_)[item].next_in_slot = (*items_)[place].next_in_slot;
    place = item;
  }

  // Any item, or no_index. Slow.
  Index any() const {
    for (const Index item : slots_) {
      if (item != no_index) return item;
    }
    return no_index;
  }
  bool empty() const { return size_ == 0; }

 private:
  Index& slot_of(const decltype(Item::key)& key) { return slots_[key.hash() & (slots_.size() - 1)]; }
  void chain(Index item) { (*items_)[item].next_in_slot = std::exchange(slot_of((*items_)[item].key), item); }

  [[gnu::noinline]] void grow() {
    for (Index item : std::exchange(slots_, std::vector<Index>(4 * slots_.size(), no_index))) {
      while (item != no_index) chain(std::exchange(item, (*items_)[item].next_in_slot));
    }
  }

  Pool<Item>* items_;
  std::vector<Index> slots_;
  std::size_t size_ = 0;
};

}  // namespace tutti::inline sim
