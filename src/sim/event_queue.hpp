#pragma once

#include <array>
#include <bit>

#include "sim/callback.hpp"
#include "sim/hash_index.hpp"
#include "sim/min_heap.hpp"
#include "support/units.hpp"

namespace tutti::inline sim {

// Callbacks in order, stored by an EventQueue.
struct CallbackList {
  Index first = no_index;
  Index last = no_index;
};

// The clock, and what is to be called when. Callbacks for equal times share one entry of the heap, and keep their
// order.
class EventQueue {
 public:
  const Seconds& now() const { return now_; }
  Seconds next_time() const {
    return times_.empty() ? std::numeric_limits<Seconds>::infinity() : times_.top().key.time;
  }

  void push(Seconds time, const Callback& callback) { append(list_at(std::max(time, now_)), callback); }

  void append(CallbackList& list, const Callback& callback) {
    if (list.last != no_index) {
      Node& last = nodes_[list.last];
      if (last.function == callback.function_ && last.owner == callback.owner_ && last.count < last.numbers.size()) {
        last.numbers[last.count++] = callback.argument_;
        return;
      }
    }
    const Index index = nodes_.take();
    Node& node = nodes_[index];
    node.function = callback.function_;
    node.next = no_index;
    node.count = 1;
    node.owner = callback.owner_;
    node.numbers[0] = callback.argument_;
    splice(list, {index, index});
  }
  void splice(CallbackList& list, CallbackList tail) {
    (list.first == no_index ? list.first : nodes_[list.last].next) = tail.first;
    list.last = tail.last;
  }

  // Sets the clock, and takes out everything up to `horizon`.
  CallbackList move_to(Seconds time, Seconds horizon) {
    now_ = time;
    CallbackList due;
    while (next_time() <= horizon) {
      const Index bucket = times_.top().item;
      Recent& recent = recent_[slot_of(next_time())];
      if (recent.bucket == bucket) recent = {};
      splice(due, buckets_[bucket]);
      buckets_.release(bucket);
      times_.pop();
    }
    return due;
  }

  void run(CallbackList list) {
    std::array<std::uint64_t, 512> numbers;
    for (Index index = list.first; index != no_index;) {
      const Callback::Function function = nodes_[index].function;
      void* const owner = nodes_[index].owner;
      std::size_t count = 0;
      while (index != no_index) {
        const Node& node = nodes_[index];
        if (node.function != function || node.owner != owner || count + node.numbers.size() > numbers.size()) break;
        for (std::size_t i = 0; i < node.numbers.size(); ++i) numbers[count + i] = node.numbers[i];
        count += node.count;
        nodes_.release(std::exchange(index, node.next));
      }
      function(owner, {numbers.data(), count});
    }
  }

 private:
  // Callbacks in a row that differ only in their number. It fills one cache line.
  struct alignas(64) Node {
    Callback::Function function;
    Index next;
    std::uint32_t count;
    void* owner;
    std::array<std::uint64_t, 5> numbers;
  };
  struct Moment {
    Seconds time;
    std::uint64_t order;
    bool operator<(const Moment& other) const {
      return time < other.time || (time == other.time && order < other.order);
    }
  };
  struct Recent {
    Seconds time = -1;
    Index bucket = no_index;
  };

  static constexpr std::size_t recent_times = 2048;
  static std::size_t slot_of(Seconds time) { return scramble(std::bit_cast<std::uint64_t>(time)) % recent_times; }

  CallbackList& list_at(Seconds time) {
    Recent& recent = recent_[slot_of(time)];
    if (recent.time != time) {
      recent = {time, buckets_.add({})};
      times_.push({time, buckets_made_++}, recent.bucket);
    }
    return buckets_[recent.bucket];
  }

  Seconds now_ = 0;
  Pool<Node> nodes_;
  Pool<CallbackList> buckets_;
  MinHeap<Moment> times_;
  std::uint64_t buckets_made_ = 0;
  std::array<Recent, recent_times> recent_;
};

}  // namespace tutti::inline sim
