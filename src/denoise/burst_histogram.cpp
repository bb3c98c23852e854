#include "denoise/burst_histogram.hpp"

#include <algorithm>
#include <cmath>

namespace tutti::denoise {
namespace {

constexpr double bin_width = 0.015;  // in the logarithm of the length
// What is assumed beside those that have been seen, since a short run sees few.
constexpr double interruptions_per_second = 1500;
// Waking a rank interrupts another core, briefly and always for about as long, so such lengths repeat.
constexpr Seconds longest_wake_up = 16e-6;
// Lengths of interruptions are spread evenly in their logarithm up to this, and thin out beyond.
constexpr Seconds long_interruption = 60e-6;
// What refilling the caches may add to a burst.
constexpr Seconds cache_jitter = 1e-6;
// Interrupts crowd into the moment after a rank is woken.
constexpr Seconds exposure_at_start = 2e-6;

int bin_of(Seconds length) {
  return static_cast<int>(std::log(std::max(length, BurstHistogram::shortest) / BurstHistogram::shortest) / bin_width);
}

Seconds middle_of(int bin) { return BurstHistogram::shortest * std::exp((bin + 0.5) * bin_width); }

double cube(double value) { return value * value * value; }

// What a count is at least, but for chance.
double surely(float count) { return std::pow(std::max(0.0, std::sqrt(count) - 1.5), 2); }

// How much the same work varies with the state of the core and its caches. It evens out over a long burst.
double jitter_of(Seconds length) {
  return std::clamp(0.035 * std::sqrt(5e-3 / length), 0.01, 0.035) + cache_jitter / length;
}

}  // namespace

void BurstHistogram::add(Seconds length, float bursts, float memory) {
  constexpr auto relaxed = std::memory_order_relaxed;
  const int bin = std::min(bin_of(length), bins - 1);
  counts_[to_size(bin)].store(std::max(0.0F, count(bin) + bursts), relaxed);
  if (bins - bin > bins_above_lowest_.load(relaxed)) bins_above_lowest_.store(bins - bin, relaxed);
  const float total = total_.load(relaxed) + std::abs(bursts);
  total_.store(total > memory ? total / 2 : total, relaxed);
  if (total <= memory) return;
  for (std::atomic<float>& old : counts_) {
    if (const float value = old.load(relaxed); value > 0) old.store(value < 0.01F ? 0 : value / 2, relaxed);
  }
}

// Noise is diffuse, so lengths that repeat closely are the program's own, however rare: a straggler's, say.
bool BurstHistogram::is_peak(int bin) const {
  float below = 0;
  float above = 0;
  for (int distance = 4; distance < 13; ++distance) {
    below += count(bin - distance) / 3;
    above += count(bin + distance) / 3;
  }
  return surely(count_around(bin)) > 1.5 * std::max(below, above) + 0.2;
}

Seconds BurstHistogram::likeliest_work(Seconds length, Seconds ticks, bool is_preempted,
                                       const Interruptions& seen) const {
  const int own_bin = bin_of(length);
  if (own_bin >= bins) return length;
  const Seconds disturbance = ticks + (is_preempted ? longest_wake_up : 0);
  const bool repeats = is_peak(own_bin);
  const Seconds jitter = jitter_of(length) * length;
  const Seconds widest = widest_jitter * length + 6 * cache_jitter;

  // Each score is how many bursts of about this length would come from some shorter work, by one kind of noise.
  struct Source {
    double score = 0;
    Seconds work = 0;
    void consider(double other_score, Seconds other_work) {
      if (other_score > score) *this = {other_score, other_work};
    }
  } by_jitter, by_interruption, near_peak;
  int lowest_near_bin = own_bin;
  double seen_interruptions = 0;
  double all_interruptions = 0;
  const double step = std::exp(-bin_width);
  Seconds work = middle_of(own_bin);
  for (int bin = own_bin - 1; bin >= bins - bins_above_lowest_.load(std::memory_order_relaxed); --bin) {
    const Seconds excess = length - (work = bin == 0 ? 0 : work * step);
    if (excess > std::max(widest, Interruptions::longest)) break;
    if (count(bin) == 0) continue;
    const double widening = length / std::max(work, shortest);  // of the bins
    if (excess < widest)
      by_jitter.consider(count_around(bin) * std::min(1.0, 1.5 * std::exp(-excess / jitter)) * std::min(widening, 4.0),
                         work);
    if (excess < widest + 2 * disturbance) lowest_near_bin = bin;
    if (excess < 2 * jitter) continue;

    const auto thinning_out = [&](Seconds from) { return 0.5 * cube(std::min(1.0, from / excess)); };
    const double width = 3 * bin_width * length / excess;  // in the logarithm of the excess
    const double seen_chance = seen.density(excess) * (work + exposure_at_start) * width;
    const double assumed = excess < longest_wake_up ? 2 : repeats ? 0 : thinning_out(long_interruption);
    const double assumed_chance = assumed * interruptions_per_second * (work + exposure_at_start) * width;
    const double chance = std::min(0.25, seen_chance + assumed_chance + thinning_out(disturbance) * width);
    seen_interruptions += count(bin) * seen_chance;
    all_interruptions += count(bin) * chance;
    by_interruption.consider(count_around(bin) * chance, work);
  }
  constexpr double novelty = 0.05;  // the score of a length that has not been seen
  const double own_score = surely(count_around(own_bin)) + novelty;
  if (std::max(all_interruptions, by_jitter.score) < own_score) return repeats ? length : length - ticks;
  if (all_interruptions < by_jitter.score / 3) return by_jitter.work;
  for (int bin = own_bin - 1; bin >= lowest_near_bin; --bin) {
    if (count(bin) > 0 && surely(count_around(bin)) > near_peak.score && is_peak(bin))
      near_peak = {surely(count_around(bin)), bin == 0 ? 0 : middle_of(bin)};
  }
  // A rare length that repeats gets more than its due: if that is wrong, it merely changes which rank is slowest.
  for (int bin = own_bin; bin < own_bin + 10; ++bin) {
    if (is_peak(bin)) near_peak.consider(surely(count_around(bin)), length);
  }
  const bool is_own = near_peak.score > seen_interruptions && near_peak.work > by_interruption.work + longest_wake_up;
  return is_own ? near_peak.work : by_interruption.work;
}

}  // namespace tutti::denoise
