#pragma once

#include <array>
#include <atomic>

#include "denoise/interruptions.hpp"

namespace tutti::denoise {

// The lengths of the recent bursts of computation between one pair of MPI calls, over all ranks. Ranks add to it at
// once and without a lock, since a lost count does no harm. All zeros is an empty one.
class BurstHistogram {
 public:
  // Shorter bursts are all alike to it.
  static constexpr Seconds shortest = 0.25e-6;
  // No burst is taken for noise that is longer by more than this part, or else by more than an interruption.
  static constexpr double widest_jitter = 0.25;

  // It forgets what lies more than about `memory` bursts back.
  void add(Seconds length, float bursts, float memory);

  // For a burst that is far longer than its rank's least. Returns how many there have been.
  std::uint32_t count_outlier() { return ++outliers_; }

  // The work that most likely took `length`. That is the length itself, unless noise on commoner, shorter bursts can
  // account for all that are this long. It has probably spent about `ticks` in timer interrupts.
  Seconds likeliest_work(Seconds length, Seconds ticks, bool is_preempted, const Interruptions& seen) const;

 private:
  static constexpr int bins = 1016;
  float count(int bin) const {
    return bin < 0 || bin >= bins ? 0 : counts_[to_size(bin)].load(std::memory_order_relaxed);
  }
  float count_around(int bin) const { return count(bin - 1) + count(bin) + count(bin + 1); }
  bool is_peak(int bin) const;

  std::atomic<float> total_;
  std::atomic<std::uint32_t> outliers_;
  std::atomic<int> bins_above_lowest_;
  std::array<std::atomic<float>, bins> counts_;
};

}  // namespace tutti::denoise
