#pragma once

#include <array>
#include <atomic>
#include <cmath>

#include "support/units.hpp"

namespace tutti::denoise {

// How often this machine has lately interrupted work of known length at no fixed time, and for how long. All zeros is
// one that has seen none.
class Interruptions {
 public:
  static constexpr Seconds shortest = 1.5e-6;
  static constexpr Seconds longest = 400e-6;

  // Known work of `exposure` has taken `excess` longer.
  void note(Seconds exposure, Seconds excess) {
    constexpr Seconds memory = 0.4;
    const Seconds watched = watched_.load(relaxed) + exposure;
    watched_.store(watched > memory ? watched / 2 : watched, relaxed);
    if (excess >= shortest && excess < longest)
      counts_[bin_of(excess)].store(counts_[bin_of(excess)].load(relaxed) + 1, relaxed);
    if (watched <= memory) return;
    for (std::atomic<float>& count : counts_) count.store(count.load(relaxed) / 2, relaxed);
  }

  // Those of about this length, in each second and in each unit of the logarithm of their length.
  double density(Seconds length) const {
    if (length < shortest || length >= longest) return 0;
    const std::size_t bin = bin_of(length);
    const float around =
        counts_[bin].load(relaxed) + (counts_[bin - 1].load(relaxed) + counts_[bin + 1].load(relaxed)) / 2;
    return around / bin_width / (watched_.load(relaxed) + 2e-3);
  }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;
  static constexpr double bin_width = 0.2;
  static std::size_t bin_of(Seconds length) {
    return 1 + static_cast<std::size_t>(std::log(length / shortest) / bin_width);
  }

  std::atomic<Seconds> watched_;
  std::array<std::atomic<float>, 31> counts_;
};

}  // namespace tutti::denoise
