#pragma once

#include "sim/min_heap.hpp"
#include "support/units.hpp"

namespace tutti::inline sim {

// Tells when pieces of work end, while their speeds keep changing. Pieces lie in lanes, and lanes ride on carriers: a
// lane's speed is measured against the progress of its carrier, and a carrier's against time. Each piece ends at a
// certain reading of its lane, so a change of speed costs the same however many lanes and pieces it concerns.
class CompletionQueue {
 public:
  explicit CompletionQueue(const Seconds& now) : now_(now) {}
  CompletionQueue(const CompletionQueue&) = delete;
  CompletionQueue& operator=(const CompletionQueue&) = delete;

  // An empty lane has no carrier, and stands still until it gets one.
  void add(Index index, double work, Index piece) {
    if (index >= lanes_.size()) lanes_.resize(index + 1);
    Lane& lane = lanes_[index];
    if (lane.ends.empty()) lane.meter = {};
    if (lane.carrier == no_index) return lane.ends.push(lane.meter.progress + work, piece);
    Carrier& carrier = carriers_[lane.carrier];
    lane.ends.push(lane.meter.at(carrier.meter.at(now_)) + work, piece);
    carrier.ends.lower(lane.position, lane.next_end());
    schedule(lane.carrier);
  }

  // The lane must have pieces, and the carrier a speed.
  void move(Index index, Index to, double speed) {
    Lane& lane = lanes_[index];
    if (lane.carrier == to) return;
    double progress = lane.meter.progress;
    if (lane.carrier != no_index) {
      Carrier& old = carriers_[lane.carrier];
      progress = lane.meter.at(old.meter.at(now_));
      old.ends.erase(lane.position);
      if (old.ends.empty()) {
        ends_.erase(old.position);
        old.position = no_index;
      }
    }
    Carrier& carrier = carriers_[to];
    if (carrier.ends.empty()) carrier.meter = {carrier.meter.speed, 0, now_};
    lane.carrier = to;
    lane.meter = {speed, progress, carrier.meter.at(now_)};
    carrier.ends.push(lane.next_end(), index);
    schedule(to);
  }

  void set_speed(Index index, double speed) {
    while (index >= carriers_.size()) carriers_.push_back({.ends = Queue<Lane>({&lanes_})});
    Carrier& carrier = carriers_[index];
    const bool is_faster = speed > carrier.meter.speed;
    carrier.meter = {speed, carrier.meter.at(now_), now_};
    if (is_faster && !carrier.ends.empty()) schedule(index);
  }

  Seconds next_end() {
    while (!ends_.empty()) {
      const Seconds end = carriers_[ends_.top().item].next_end();
      if (end <= ends_.top().key) return ends_.top().key;
      ends_.raise_top(end);
    }
    return std::numeric_limits<Seconds>::infinity();
  }

  // Removes a piece that ends by `horizon`, or returns no_index.
  Index take(Seconds horizon) {
    if (ends_.empty() || ends_.top().key > horizon || next_end() > horizon) return no_index;
    Carrier& carrier = carriers_[ends_.top().item];
    Lane& lane = lanes_[carrier.ends.top().item];
    const Index piece = lane.ends.top().item;
    lane.ends.pop();
    if (lane.ends.empty()) lane.carrier = no_index;
    refresh_top(carrier.ends, lane);
    refresh_top(ends_, carrier);
    return piece;
  }

 private:
  // Progress that grows steadily with some other reading.
  struct Meter {
    double speed = 0;
    double progress = 0;
    double since = 0;

    double at(double reading) const { return progress + speed * (reading - since); }
    double when(double goal) const { return since + (goal - progress) / speed; }
  };

  template <typename Item>
  struct NotePosition {
    std::vector<Item>* items;
    void operator()(Index item, std::size_t position) const { (*items)[item].position = static_cast<Index>(position); }
  };
  template <typename Item>
  using Queue = MinHeap<double, NotePosition<Item>>;

  struct Lane {
    Meter meter;
    Index carrier = no_index;
    Index position = no_index;  // among its carrier's ends
    MinHeap<> ends;

    double next_end() const { return meter.when(ends.top().key); }
  };
  struct Carrier {
    Meter meter;
    Index position = no_index;
    Queue<Lane> ends;

    Seconds next_end() const { return meter.when(ends.top().key); }
  };

  void schedule(Index index) {
    const Carrier& carrier = carriers_[index];
    if (carrier.position == no_index) {
      ends_.push(carrier.next_end(), index);
    } else {
      ends_.lower(carrier.position, carrier.next_end());
    }
  }

  template <typename Item>
  static void refresh_top(Queue<Item>& queue, Item& top) {
    if (!top.ends.empty()) return queue.raise_top(top.next_end());
    queue.pop();
    top.position = no_index;
  }

  const Seconds& now_;
  std::vector<Lane> lanes_;
  std::vector<Carrier> carriers_;
  Queue<Carrier> ends_{{&carriers_}};  // a key may be too early, never too late
};

}  // namespace tutti::inline sim
