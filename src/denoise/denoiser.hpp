#pragma once

#include <algorithm>

#include "denoise/burst_histogram.hpp"
#include "denoise/site_table.hpp"
#include "denoise/tick_map.hpp"

// Turns the CPU time that a burst of computation took on this machine into what it would take on a quiet core of its
// own. See docs/computation.md.
namespace tutti::denoise {

// What the ranks of a run learn together, in memory that they share. It starts as all zeros.
struct SharedKnowledge {
  static constexpr std::size_t most_histograms = 4096;

  std::atomic<Seconds> usual_probe;  // the time of a fixed loop
  std::atomic<std::uint32_t> probes;
  Interruptions interruptions;
  std::atomic<std::uint32_t> histograms_in_use;
  // A hash table, whose entries hold a histogram's position plus one, below the high bits of its key.
  std::array<std::atomic<std::uint64_t>, most_histograms> index;
  std::array<Ticks, 256> cores;
  std::array<BurstHistogram, most_histograms> histograms;
};

struct Burst {
  std::uint64_t from;  // the call sites before and after it, by numbers that are the same in every rank
  std::uint64_t to;
  Seconds length;
  bool is_cold = false;  // other ranks have had its core since the last

  // For one that is long enough to have been interrupted
  Seconds start = 0;  // in real time
  Seconds end = 0;
  unsigned core = 0;
  Seconds probe = 0;       // the least time of a fixed loop, which was run a few times just afterwards; or 0
  Seconds all_probes = 0;  // their time together
  int probes = 0;
};

// The least that a burst is charged, whatever it turns out to be.
struct Floor {
  Seconds promised = 0;  // even if it is shorter
  Seconds usual = 0;     // nothing up to this is taken for noise

  // If it has taken `so_far` already.
  Seconds after(Seconds so_far) const {
    const Seconds at_fastest = so_far * (1 - widest_correction_of_speed);
    const Seconds without_noise = 0.9 * at_fastest * (1 - BurstHistogram::widest_jitter) - 2 * Interruptions::longest;
    return std::max({promised, std::min(at_fastest - cost_of_cold_start, usual), without_noise});
  }

  static constexpr double widest_correction_of_speed = 0.3;
  // Returning to the program and entering MPI again, with cold caches and branch predictors.
  static constexpr Seconds cost_of_cold_start = 0.35e-6;
};

// One rank's.
class Denoiser {
 public:
  // `rank_memory` starts as all zeros too, and is large but mostly stays untouched.
  struct RankMemory;
  Denoiser(SharedKnowledge& shared, RankMemory& rank_memory, Rank ranks)
      : shared_(shared), own_(rank_memory), ranks_(ranks) {}

  Seconds charge(const Burst& burst);

  // For the next burst, which starts at `from`.
  Floor floor(std::uint64_t from) const;
  // Commits to a little of the next burst, by what has followed `from` so far, so that other ranks may start beside it.
  // What turns out too much is taken off later bursts.
  Seconds promise(std::uint64_t from);

  Seconds measured() const { return measured_; }
  Seconds discounted() const { return measured_ - worked_; }
  // The work that came so soon after a cold start that refilling the caches may be much of it.
  Seconds cold() const { return cold_; }

  struct RankMemory {
    struct Between {
      std::uint64_t key;
      BurstHistogram* histogram;
      std::array<float, 5> latest;
      std::uint32_t bursts;
      float unshared_short_bursts;
      float least;
      float recent_outliers;
      float steadiness;  // the part of the recent bursts that were as long as the one before
    };
    struct After {
      std::uint64_t site;
      float least;
      std::uint32_t bursts;
    };
    SiteTable<Between> between;
    SiteTable<After> after;
  };

 private:
  double speed_factor(const Burst& burst);
  Seconds without_noise(const Burst& burst, RankMemory::Between& own);
  bool is_lone_interruption(Seconds length, RankMemory::Between& own) const;
  Seconds without_cold_caches(Seconds length, Seconds work, RankMemory::Between& own);
  BurstHistogram* histogram_of(std::uint64_t key);

  SharedKnowledge& shared_;
  RankMemory& own_;
  Rank ranks_;
  Seconds promised_ = 0;
  Seconds overcharged_ = 0;
  Seconds measured_ = 0;
  Seconds worked_ = 0;
  Seconds cold_ = 0;
  Seconds until_warm_ = 0;
};

}  // namespace tutti::denoise
