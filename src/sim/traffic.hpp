#pragma once

#include <vector>

#include "sim/hash_index.hpp"
#include "sim/simulation.hpp"

namespace tutti::inline sim {

// Counts what each rank sends to each other.
class Traffic final : public MessageObserver {
 public:
  struct Pair {
    Rank from;
    Rank to;
    std::int64_t messages;
    Bytes bytes;
  };
  struct LinkLoad {
    LinkId link;
    Bytes bytes;   // of payload
    Seconds busy;  // the time that they take at the link's full bandwidth
  };

  Traffic() = default;
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;

  void on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) override;

  // Those with any messages, by sender and then by receiver.
  std::vector<Pair> pairs() const;
  // The shared links that carry anything, the busiest first.
  std::vector<LinkLoad> link_loads(const Platform& platform, const Placement& placement) const;

 private:
  struct Entry {
    Ends key;
    Index next_in_slot;
    std::int64_t messages;
    Bytes bytes;
  };

  Pool<Entry> entries_;
  HashIndex<Entry> entry_of_{entries_};
};

}  // namespace tutti::inline sim
