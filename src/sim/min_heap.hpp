#pragma once

#include <algorithm>
#include <vector>

#include "sim/pool.hpp"

namespace tutti::inline sim {

struct IgnoreMoves {
  void operator()(Index /*item*/, std::size_t /*position*/) const {}
};

// Items by ascending key. Unlike the standard heap it stops at the first tie, and symmetric traffic is mostly ties.
// `OnMove` is told each item's position, for those who need lower() or erase().
template <typename Key = double, typename OnMove = IgnoreMoves>
class MinHeap {
 public:
  struct Entry {
    Key key;
    Index item;
  };

  MinHeap() = default;
  explicit MinHeap(OnMove on_move) : on_move(on_move) {}

  bool empty() const { return entries_.empty(); }
  const Entry& top() const { return entries_.front(); }
  void clear() { entries_.clear(); }

  void push(Key key, Index item) {
    entries_.emplace_back();
    rise(entries_.size() - 1, {key, item});
  }
  void pop() {
    const Entry last = entries_.back();
    entries_.pop_back();
    if (!empty()) sink(last);
  }
  void raise_top(Key key) { sink({key, top().item}); }
  // Does nothing if the key is lower already.
  void lower(std::size_t position, Key key) {
    if (key < entries_[position].key) rise(position, {key, entries_[position].item});
  }

  void erase(std::size_t position) {
    lower(position, std::numeric_limits<Key>::lowest());
    pop();
  }

  [[no_unique_address]] OnMove on_move;

 private:
  static constexpr std::size_t arity = 4;

  void put(std::size_t position, const Entry& entry) {
    entries_[position] = entry;
    on_move(entry.item, position);
  }

  void rise(std::size_t hole, Entry entry) {
    while (hole > 0 && entry.key < entries_[(hole - 1) / arity].key) {
      put(hole, entries_[(hole - 1) / arity]);
      hole = (hole - 1) / arity;
    }
    put(hole, entry);
  }

  void sink(Entry entry) {
    const std::size_t size = entries_.size();
    std::size_t hole = 0;
    for (std::size_t first = 1; first < size; first = arity * hole + 1) {
      std::size_t least = first;
      for (std::size_t child = first + 1; child < std::min(first + arity, size); ++child) {
        least = entries_[child].key < entries_[least].key ? child : least;
      }
      if (!(entries_[least].key < entry.key)) break;
      put(hole, entries_[least]);
      hole = least;
    }
    put(hole, entry);
  }

  std::vector<Entry> entries_;
};

}  // namespace tutti::inline sim
