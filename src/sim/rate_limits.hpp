#pragma once

#include <vector>

#include "platform/cost_model.hpp"
#include "sim/hash_index.hpp"

namespace tutti::inline sim {

// What a rank can move. It works through its messages one after the other, each taking its bytes over the rank's
// bandwidth; sending and receiving, within the node and beyond it, are four such queues.
class RankQueues {
 public:
  explicit RankQueues(const CostModel& model) : model_(model) {}

  // When both ranks are through with a message that starts to drain at `start`.
  Seconds enqueue(Ends ranks, bool is_local, double bytes, Seconds start) {
    const BytesPerSecond bandwidth = is_local ? model_.rank_memory_bandwidth : model_.rank_network_bandwidth;
    if (bandwidth == 0) return start;
    Seconds length = bytes / bandwidth;
    if (is_local) length += 2 * bytes * model_.memory.missed_share(2 * bytes) * model_.memory.miss_seconds_per_byte;
    std::vector<Queues>& queues = is_local ? local_ : remote_;
    if (const auto last = to_size(std::max(ranks.from, ranks.to)); last >= queues.size()) queues.resize(last + 1);
    return std::max(queues[to_size(ranks.from)].sending.add(start, length),
                    queues[to_size(ranks.to)].receiving.add(start, length));
  }

 private:
  // The latest time for which a queue is busy without a gap.
  struct BusyPeriod {
    Seconds from = 0;
    Seconds until = 0;

    // A rank's clock may be ahead, so work can come late for the time before the period.
    Seconds add(Seconds start, Seconds length) {
      if (start >= until) {
        from = start;
        return until = start + length;
      }
      if (start + length <= from) return start + length;
      until += length - std::max(0.0, from - start);
      from = std::min(from, start);
      return until;
    }
  };
  struct Queues {
    BusyPeriod sending;
    BusyPeriod receiving;
  };

  const CostModel& model_;
  std::vector<Queues> local_;
  std::vector<Queues> remote_;
};

// The token buckets of a shaped network: after a pause, each direction of an adapter lets a burst through at once.
class BurstAllowances {
 public:
  explicit BurstAllowances(const CostModel& model) : model_(model) {}

  // How many of a message's bytes need no time.
  double take(Ends hosts, double bytes, Seconds start) {
    if (const auto last = to_size(std::max(hosts.from, hosts.to)); last >= hosts_.size()) hosts_.resize(last + 1);
    const auto take_from = [&](Seconds& empty_until) {
      const BytesPerSecond rate = model_.burst_refill;
      const double tokens = std::min((start - empty_until) * rate, model_.burst_bytes);
      empty_until = start + (bytes - tokens) / rate;
      return tokens;
    };
    const double tokens =
        std::min(take_from(hosts_[to_size(hosts.from)].sending), take_from(hosts_[to_size(hosts.to)].receiving));
    return std::clamp(tokens, 0.0, bytes);
  }

 private:
  // When each bucket will have paid for all that has passed it. They start empty, as in a loop of calls.
  struct Buckets {
    Seconds sending = 0;
    Seconds receiving = 0;
  };

  const CostModel& model_;
  std::vector<Buckets> hosts_;
};

}  // namespace tutti::inline sim
