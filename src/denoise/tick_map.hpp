#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "support/units.hpp"

namespace tutti::denoise {

// When the timers of the kernel, and of the host of a virtual machine, interrupt one core, and for how long, if their
// pattern repeats after so many microseconds. All zeros is one that knows of none.
template <std::size_t period>
class TickMap {
 public:
  // A longer burst says little about when it was interrupted.
  static constexpr Seconds longest_lesson = 400e-6;
  static constexpr Seconds longest_tick = 150e-6;

  // A burst from `start` to `end` in real time has taken `excess` longer than it usually does.
  void learn(Seconds start, Seconds end, Seconds excess) {
    constexpr auto relaxed = std::memory_order_relaxed;
    const bool is_hit = excess > std::max(2e-6, 0.05 * (end - start));
    if (end - start > longest_lesson || excess > longest_tick) return;
    for (std::int64_t at = slot_of(start); at <= slot_of(end); ++at) {
      Slot& slot = slots_[to_size(at) % slots_.size()];
      const float hits = slot.hits.load(relaxed);
      if (hits < 0.01F && !is_hit) continue;
      slot.hits.store(hits + ((is_hit ? 1.0F : 0.0F) - hits) / 4, relaxed);
      const float length = slot.length.load(relaxed);
      if (is_hit)
        slot.length.store(length + (static_cast<float>(excess) - length) / (hits < 0.2F ? 1.0F : 4.0F), relaxed);
    }
  }

  // How long the ticks between these real times have taken.
  Seconds within(Seconds start, Seconds end) const {
    constexpr float surely_periodic = 0.55F;
    const std::int64_t slots = slot_of(end) - slot_of(start) + 1;
    const std::int64_t looked_at = std::min(slots, std::ssize(slots_));
    Seconds total = 0;
    Seconds present = 0;  // neighbouring slots belong to one tick
    for (std::int64_t at = slot_of(start); at < slot_of(start) + looked_at; ++at) {
      const Slot& slot = slots_[to_size(at) % slots_.size()];
      if (slot.hits.load(std::memory_order_relaxed) > surely_periodic) {
        present = std::max<Seconds>(present, slot.length.load(std::memory_order_relaxed));
      } else {
        total += std::exchange(present, 0);
      }
    }
    return (total + present) * static_cast<double>(slots) / static_cast<double>(looked_at);
  }

 private:
  static constexpr Seconds slot_length = 20e-6;
  struct Slot {
    std::atomic<float> hits;  // the part of the recent bursts over it that took longer than usual
    std::atomic<float> length;
  };

  static std::int64_t slot_of(Seconds time) { return static_cast<std::int64_t>(time / slot_length); }

  std::array<Slot, period / 20> slots_;
};

// Timers tick at 100, 250, 300 or 1,000 Hz. The shorter pattern is learned sooner.
class Ticks {
 public:
  void learn(Seconds start, Seconds end, Seconds excess) {
    common_.learn(start, end, excess);
    any_.learn(start, end, excess);
  }
  Seconds within(Seconds start, Seconds end) const {
    return std::max(common_.within(start, end), any_.within(start, end));
  }

 private:
  TickMap<4'000> common_;
  TickMap<20'000> any_;
};

}  // namespace tutti::denoise
