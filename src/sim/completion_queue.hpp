#pragma once

#include "sim/min_heap.hpp"
#include "support/units.hpp"

namespace tutti::inline sim {

// Tells when pieces of work end, in lanes whose speeds keep changing. A lane counts its progress, and each piece ends
// at a certain reading, so a change of speed costs the same however many pieces there are. A lane's speed is measured
// against time, or against the progress of a carrier: a lane that holds only lanes.
class CompletionQueue {
 public:
  explicit CompletionQueue(const Seconds& now) : now_(now) {}
  CompletionQueue(const CompletionQueue&) = delete;
  CompletionQueue& operator=(const CompletionQueue&) = delete;

  // Makes an empty lane, or resets one.
  void open(Index lane, bool is_carrier) {
    while (lanes_.extent() <= lane) lanes_.take();
    lanes_[lane].ends.on_move = {is_carrier ? &lanes_ : nullptr};
    lanes_[lane].is_carrier = is_carrier;
    lanes_[lane].speed = 0;
  }

  // Unless the lane has a carrier, set_speed() must follow.
  void add(Index lane, double work, Index piece) {
    Lane& target = catch_up(lane);
    if (target.ends.empty()) target.progress = 0;
    target.ends.push(target.progress + work, piece);
    if (target.carrier != no_index) schedule(lane);
  }

  void set_speed(Index lane, double speed) {
    catch_up(lane).speed = speed;
    schedule(lane);
  }

  // `carrier` is no_index for time.
  void move(Index lane, Index carrier, double speed) {
    set_speed(lane, 0);
    lanes_[lane].carrier = carrier;
    set_speed(lane, speed);
  }

  Seconds next_end() {
    while (!ends_.empty()) {
      const Seconds end = lanes_[ends_.top().item].next_end();
      if (end <= ends_.top().key) return ends_.top().key;
      ends_.raise_top(end);
    }
    return std::numeric_limits<Seconds>::infinity();
  }

  // Removes a piece that ends by `horizon`, or returns no_index.
  Index take(Seconds horizon) {
    if (ends_.empty() || ends_.top().key > horizon || next_end() > horizon) return no_index;
    return take_first(ends_);
  }

 private:
  struct Lane;
  struct NotePosition {
    Pool<Lane>* lanes = nullptr;  // null where the items are not lanes
    void operator()(Index lane, std::size_t position) const {
      if (lanes) (*lanes)[lane].position = static_cast<Index>(position);
    }
  };
  using Queue = MinHeap<double, NotePosition>;
  struct Lane {
    double speed = 0;
    double progress = 0;
    double progress_at = 0;  // the time, or the carrier's progress
    Index carrier = no_index;
    Index position = no_index;  // among its carrier's ends
    bool is_carrier = false;
    Queue ends;

    double progress_by(double reading) const { return progress + speed * (reading - progress_at); }
    double next_end() const { return progress_at + (ends.top().key - progress) / speed; }
  };

  Lane& catch_up(Index index) {
    Lane& lane = lanes_[index];
    const double reading = lane.carrier == no_index ? now_ : lanes_[lane.carrier].progress_by(now_);
    lane.progress = lane.progress_by(reading);
    lane.progress_at = reading;
    return lane;
  }

  void schedule(Index index) {
    Lane& lane = lanes_[index];
    Queue& ends = lane.carrier == no_index ? ends_ : lanes_[lane.carrier].ends;
    if (lane.ends.empty() || lane.speed == 0) {
      if (lane.position == no_index) return;
      ends.erase(lane.position);
      lane.position = no_index;
    } else if (lane.position == no_index) {
      ends.push(lane.next_end(), index);
    } else {
      ends.lower(lane.position, lane.next_end());
    }
    if (lane.carrier != no_index) schedule(lane.carrier);
  }

  Index take_first(Queue& ends) {
    Lane& lane = lanes_[ends.top().item];
    const Index piece = lane.is_carrier ? take_first(lane.ends) : lane.ends.top().item;
    if (!lane.is_carrier) lane.ends.pop();
    if (lane.ends.empty()) {
      ends.pop();
      lane.position = no_index;
    } else {
      ends.raise_top(lane.next_end());
    }
    return piece;
  }

  const Seconds& now_;
  Pool<Lane> lanes_;
  Queue ends_{NotePosition{&lanes_}};  // of the lanes that have no carrier. A key may be too early, never too late
};

}  // namespace tutti::inline sim
