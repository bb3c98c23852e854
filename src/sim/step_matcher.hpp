#pragma once

#include "collective/executor.hpp"
#include "sim/hash_index.hpp"

namespace tutti::inline sim {

// The messages from one rank of the placement to another in one collective call, which match in order.
struct MatchKey {
  std::uint64_t call;
  Rank from;
  Rank to;

  std::uint64_t hash() const { return hash_of_pair(from, to, call); }
  bool operator==(const MatchKey&) const = default;
};

// A message of a collective, from when either side posts it. It fills one cache line.
struct alignas(64) StepMessage {
  static constexpr Index nobody = (Index{1} << 31U) - 1;

  MatchKey key;
  Index next_in_slot;
  Index next_unmatched;  // in a ring, where the newest with a key is followed by the oldest
  Bytes bytes;
  Seconds posted;  // the send, or until then the receive
  Index sender;    // participants, each `nobody` until it has posted
  Index receiver : 31;
  Index has_arrived : 1;
  Batch* send_batch;  // null if the send has completed at once
  Batch* receive_batch;
};

// Pairs sends with receives.
class StepMatcher {
 public:
  struct Match {
    Index index;
    bool is_new;
  };

  // The oldest message with the key that lacks this side, or else a new one that lacks both.
  [[gnu::always_inline]] Match match(const MatchKey& key, bool is_send, Bytes bytes, Seconds posted) {
    Index& place = newest_unmatched_.find(key);
    const Index newest = place;
    if (newest != no_index && (messages[newest].sender == StepMessage::nobody) == is_send) {
      const Index oldest = messages[newest].next_unmatched;
      messages[newest].next_unmatched = messages[oldest].next_unmatched;
      if (oldest == newest) newest_unmatched_.erase(place);
      return {oldest, false};
    }
    const Index index = messages.take();
    StepMessage& message = messages[index];
    message.key = key;
    message.bytes = bytes;
    message.posted = posted;
    message.sender = message.receiver = StepMessage::nobody;
    message.has_arrived = false;
    if (newest == no_index) {
      message.next_unmatched = index;
      newest_unmatched_.insert(index, place);
    } else {
      message.next_unmatched = std::exchange(messages[newest].next_unmatched, index);
      newest_unmatched_.replace(place, index);
    }
    return {index, true};
  }

  // Null if there is none. Slow.
  const StepMessage* any_unmatched() const {
    return newest_unmatched_.empty() ? nullptr : &messages[newest_unmatched_.any()];
  }

  Pool<StepMessage> messages;

 private:
  HashIndex<StepMessage> newest_unmatched_{messages};
};

}  // namespace tutti::inline sim
