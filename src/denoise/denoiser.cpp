#include "denoise/denoiser.hpp"

#include <span>
#include <utility>

namespace tutti::denoise {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr Seconds long_burst = 1e-3;
constexpr Seconds warming_up = 50e-6;

}  // namespace

// A core's clock rate follows its neighbours' load, and the probe shows it.
double Denoiser::speed_factor(const Burst& burst) {
  if (burst.probe == 0) return 1;
  // Each probe nudges the estimate towards that quantile.
  constexpr double quantile = 0.35;
  const Seconds usual = shared_.probes == 0 ? burst.probe : shared_.usual_probe.load(relaxed);
  const double step = std::max(0.0002, 1 / (10.0 + shared_.probes.fetch_add(1, relaxed)));
  shared_.usual_probe.store(usual * (burst.probe > usual ? 1 + step * quantile : 1 - step * (1 - quantile)), relaxed);
  constexpr Seconds steady_for = 5e-3;  // one probe says little about the speed over a longer burst
  const double correction = (usual / burst.probe - 1) * std::min(1.0, steady_for / burst.length);
  return 1 + (usual > 0 ? std::clamp(correction, -Floor::widest_correction_of_speed, 0.1) : 0);
}

BurstHistogram* Denoiser::histogram_of(std::uint64_t key) {
  constexpr std::uint64_t position_bits = 0xffff;
  const std::uint64_t tag = scrambled(key) & ~position_bits;
  for (std::size_t attempt = 0; attempt < 8; ++attempt) {
    std::atomic<std::uint64_t>& slot = shared_.index[slot_of(key + attempt, shared_.index.size())];
    std::uint64_t found = slot.load();
    if (found == 0) {
      const std::uint64_t position = ++shared_.histograms_in_use;
      if (position > shared_.histograms.size()) return nullptr;
      if (slot.compare_exchange_strong(found, tag | position)) found = tag | position;
    }
    if ((found & ~position_bits) == tag) return &shared_.histograms[(found - 1) % shared_.histograms.size()];
  }
  return nullptr;
}

Seconds Denoiser::without_noise(const Burst& burst, RankMemory::Between& own) {
  const Seconds length = (burst.length - (burst.is_cold ? Floor::cost_of_cold_start : 0)) * speed_factor(burst);
  // Noise seldom hits one rank again and again, so what it keeps taking is its own.
  const auto known = std::span(own.latest).first(std::min<std::size_t>(own.bursts, own.latest.size()));
  const Seconds usual = known.size() < 2 ? 0 : std::ranges::min(known);
  const auto earlier = [&](std::uint32_t by) {
    return own.latest[(own.bursts - std::min(by, own.bursts)) % own.latest.size()];
  };
  const Seconds excess = length - std::min(earlier(1), earlier(2));

  Ticks& ticks = shared_.cores[burst.core % shared_.cores.size()];
  const bool is_long = burst.end > burst.start;
  const bool is_preempted = burst.end - burst.start > burst.length + 3e-6;
  const double share_of_core = is_preempted ? burst.length / (burst.end - burst.start) : 1;
  const Seconds in_ticks = is_long ? std::min(ticks.within(burst.start, burst.end) * share_of_core, length) : 0;
  // Only work that repeats can tell when it was interrupted.
  const bool repeats = std::abs(length - earlier(1)) < 0.05 * length;
  own.steadiness += ((repeats ? 1.0F : 0.0F) - own.steadiness) / static_cast<float>(std::min(own.bursts + 1, 16U));
  if (is_long && !is_preempted && own.steadiness > 0.4F && own.bursts > 1) ticks.learn(burst.start, burst.end, excess);
  if (burst.probes > 0 && ticks.within(burst.end, burst.end + burst.all_probes) == 0)
    shared_.interruptions.note(burst.probe * burst.probes, burst.all_probes - burst.probe * burst.probes);
  const Seconds rest = std::max(length - in_ticks, std::min(length, usual));
  own.latest[own.bursts++ % own.latest.size()] = static_cast<float>(length);

  if (own.histogram == nullptr) own.histogram = histogram_of(own.key);
  if (own.histogram == nullptr) return rest;
  const float memory = std::max(1024.0F, 128 * static_cast<float>(ranks_));
  if (own.unshared_short_bursts > 0)
    own.histogram->add(0, std::min(memory, std::exchange(own.unshared_short_bursts, 0)), memory);
  // In a long burst the ticks even out.
  const bool is_short = length < long_burst;
  const Seconds work = own.histogram->likeliest_work(is_short ? length : rest, is_short ? in_ticks : 0,
                                                     is_short && is_preempted, shared_.interruptions);
  if ((in_ticks == 0 && !is_preempted) || length > long_burst / 4) own.histogram->add(rest, 1, memory);
  // Ticks look like a length that repeats until the map has learned them.
  if (in_ticks > 0 && length < long_burst / 4) own.histogram->add(length, -1, memory);
  return std::max(work, std::min(rest, usual));
}

// For a burst that has taken over twice its least. Real work would recur, on this rank or in most steps.
bool Denoiser::is_lone_interruption(Seconds length, RankMemory::Between& own) const {
  constexpr Seconds longest_stall = 2.5e-3;  // of a virtual core, which its host has put aside
  if (own.histogram == nullptr) return false;
  const bool recurs_here = ++own.recent_outliers > 2;
  const bool recurs_anywhere = 2 * own.histogram->count_outlier() + 2 >= own.bursts;
  // The longer an interruption, the rarer it is, and the more of these bursts it takes to meet one.
  const Seconds exposure = static_cast<double>(ranks_) * own.bursts * (own.least + 2e-6);
  return !recurs_here && !recurs_anywhere && length < std::min(exposure / 8, longest_stall);
}

// Cold caches make a burst of microseconds up to a few times as long, so the least that it has taken is its work.
Seconds Denoiser::without_cold_caches(Seconds length, Seconds work, RankMemory::Between& own) {
  constexpr Seconds longest_short_burst = 8e-6;
  own.recent_outliers *= 0.99F;
  // It counts shorter outliers than it discounts, or a straggler on the border would seem to be rare.
  const bool is_lone = work > 2.0 * own.least + 3e-6 && is_lone_interruption(length, own);
  if (work > 3.0 * own.least + 3e-6) return is_lone ? own.least : work;
  if (work > longest_short_burst || own.least > length) return work;
  measured_ -= work - own.least;  // it is a cost of measuring, and no sign of a noisy machine
  return own.least;
}

Seconds Denoiser::charge(const Burst& burst) {
  const std::uint64_t key = (scrambled(burst.from) + burst.to) | 1U;
  RankMemory::Between& own = own_.between.entry_for(key);
  if (own.key != key) own = {key};
  const Seconds length = std::max(0.0, burst.length - (burst.is_cold ? Floor::cost_of_cold_start : 0));
  measured_ += length;
  // It creeps up, to follow work that grows. It falls by steps, since a measurement now and then comes out too short.
  own.least =
      static_cast<float>(own.bursts == 0 ? length : std::clamp(length, 0.8 * own.least, 1.003 * own.least + 1e-9));
  Seconds work = length;
  if (length < BurstHistogram::shortest) {
    own.latest[own.bursts++ % own.latest.size()] = static_cast<float>(length);
    ++own.unshared_short_bursts;
  } else {
    work = without_noise(burst, own);
  }
  if (burst.is_cold) until_warm_ = warming_up;
  if (until_warm_ > 0) work = without_cold_caches(length, work, own);
  cold_ += std::min(work, until_warm_);
  until_warm_ -= std::min(work, until_warm_);
  worked_ += work;
  const Seconds least = floor(burst.from).after(burst.length);

  RankMemory::After& after = own_.after.entry_for(burst.from);
  if (after.site != burst.from) after = {burst.from, static_cast<float>(work)};
  after.least = std::min(after.least * 1.01F + 1e-9F, static_cast<float>(work));
  ++after.bursts;

  const Seconds charged = std::max(work - overcharged_, least);
  promised_ = 0;
  overcharged_ += charged - work;
  return charged;
}

Floor Denoiser::floor(std::uint64_t from) const {
  const RankMemory::After& after = own_.after.peek(from);
  return {promised_, after.site == from && after.bursts >= 3 ? 0.7 * after.least : 0};
}

Seconds Denoiser::promise(std::uint64_t from) {
  constexpr std::uint32_t least_bursts = 8;
  constexpr Seconds longest_promise = 20e-6;
  RankMemory::After& after = own_.after.entry_for(from);
  if (after.site != from) return 0;
  if (promised_ > 0) after.least = 0;  // the call blocks more than once
  const bool is_safe = after.bursts >= least_bursts && overcharged_ < 1e-9;
  return promised_ = is_safe ? std::min(0.6 * after.least, longest_promise) : 0;
}

}  // namespace tutti::denoise
