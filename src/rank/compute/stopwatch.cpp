#include "rank/compute/stopwatch.hpp"

#include <sys/resource.h>

#include "protocol/cpu_clock.hpp"
#include "rank/compute/cache_warmer.hpp"
#include "rank/interposing.hpp"
#include "rank/threads/thread_table.hpp"

namespace tutti::compute {
namespace {

using threads::has_threads;
using threads::own_burst;

constexpr std::int64_t shortest_preemption = 4'000;
constexpr std::int64_t longest_unsynchronised = 200'000;
constexpr Seconds shortest_probed_burst = 8e-6;
constexpr Seconds shortest_warmed_burst = 0.05e-6;  // an emptier one touches no data
constexpr Seconds longest_warmed_burst = 10e-6;

constinit denoise::Denoiser::RankMemory denoiser_memory{};

[[gnu::constructor]] void note_start_of_heap() { CacheWarmer::note_start_of_heap(); }

std::int64_t wall_time() {
  timespec time{};
  TUTTI_REAL(clock_gettime)(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::int64_t cost_of_reading(std::int64_t (*clock)()) {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (int trial = 0; trial < 5; ++trial) {
    const std::int64_t before = clock();
    least = std::min(least, clock() - before);
  }
  return least;
}

// It takes a fixed number of cycles, whatever is in the caches.
[[gnu::noinline]] __attribute__((no_sanitize("undefined"))) void multiply_in_a_chain() {
  std::uint64_t value = 1;
  for (int i = 0; i < 600; ++i) {
    value *= 0x9e3779b97f4a7c15;
    asm volatile("" : "+r"(value));
  }
}

// Shows how fast the core is just now, and how often it is interrupted.
void probe_after(denoise::Burst& burst) {
  burst.probes = std::clamp(static_cast<int>(std::min(burst.length, 1e-3) / 6e-6), 2, 24);
  const std::int64_t start = wall_time();
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::int64_t before = start;
  for (int trial = 0; trial < burst.probes; ++trial) {
    multiply_in_a_chain();
    const std::int64_t after = wall_time();
    least = std::min(least, after - std::exchange(before, after));
  }
  burst.probe = static_cast<double>(least) * 1e-9;
  burst.all_probes = static_cast<double>(before - start) * 1e-9;
}

// The loader moves code by whole pages, so this is the same in every process. Readings of a clock have no site, so the
// first few after a call go by that call and their order.
std::uint64_t number_of_site(const char* call, const void* site, std::uint64_t previous) {
  constexpr std::uint64_t one_reading = 1U << 24U;
  if (site == nullptr) return previous < 15 * one_reading ? previous + one_reading : previous;
  return reinterpret_cast<std::uintptr_t>(call) % 4096 << 12U | reinterpret_cast<std::uintptr_t>(site) % 4096;
}

}  // namespace

denoise::Denoiser make_denoiser(protocol::Header& header) {
  return {knowledge_of(header), denoiser_memory, header.config.processes};
}

Stopwatch::Stopwatch(const protocol::LaunchConfig& config, protocol::Mailbox& mailbox, denoise::Denoiser& denoiser)
    : published_(mailbox.burst),
      denoiser_(denoiser),
      is_on_(config.measures_computation),
      shares_core_(mailbox.cores < 1),
      slowdown_(mailbox.seconds_per_cpu_second),
      shortest_burst_(config.shortest_burst),
      ranks_share_cores_(config.ranks_share_cores) {
  if (!is_on_) return;
  wall_clock_cost_ = cost_of_reading(wall_time);
  cpu_clock_cost_ = cost_of_reading(thread_time);
}

std::int64_t Stopwatch::thread_time() { return protocol::cpu_nanoseconds(CLOCK_THREAD_CPUTIME_ID); }

void Stopwatch::synchronise() {
  rusage usage{};
  if (has_threads()) getrusage(RUSAGE_THREAD, &usage);
  const std::int64_t process = has_threads() ? protocol::cpu_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) : 0;
  const std::int64_t thread = thread_time();
  synchronised_ = {wall_time(), thread, std::max(process, thread), usage.ru_nvcsw};
}

Seconds Stopwatch::promise() { return is_on_ && !shares_core_ ? denoiser_.promise(site_) * slowdown_ : 0; }

void Stopwatch::start(Seconds clock, bool is_alone) {
  own_burst = {is_on_, own_burst.number + 1};
  if (!is_on_) return;
  published_.clock.store(clock, std::memory_order_release);
  const Seconds usual = denoiser_.floor(site_).usual;
  published_.usual_length.store(usual, std::memory_order_release);
  started_ = wall_time();
  const bool was_long = started_ - stopped_ > shortest_preemption;
  is_cold_ = was_long && ranks_share_cores_;
  if (was_long || started_ - synchronised_.wall > longest_unsynchronised) {
    synchronise();
    if (is_cold_ && usual < longest_warmed_burst) CacheWarmer::warm(return_address_, usual > shortest_warmed_burst);
    started_ = wall_time();
  }
  const std::int64_t since = started_ - synchronised_.wall;
  own_burst.first_cpu = synchronised_.thread + since;
  published_.cpu_nanoseconds.store(is_alone ? synchronised_.process + since : -1, std::memory_order_release);
}

// In this machine's time.
Seconds Stopwatch::length_of_long_burst(std::int64_t wall) {
  const long waits = synchronised_.waits;
  synchronise();
  has_blocked_ = synchronised_.waits != waits;
  const std::int64_t used = std::min(synchronised_.thread - own_burst.first_cpu, wall);
  return to_seconds(std::max<std::int64_t>(0, used + own_burst.correction));
}

void Stopwatch::stop(const char* call, const void* site) {
  if (!is_on_) return;
  stopped_ = wall_time();
  published_.cpu_nanoseconds.store(-1, std::memory_order_release);
  if (own_burst.first_cpu < 0) return;  // the thread's first call
  const std::int64_t wall = std::max<std::int64_t>(0, stopped_ - started_ - wall_clock_cost_);
  burst_ = {site_, number_of_site(call, site, site_), to_seconds(wall), is_cold_};
  has_blocked_ = false;
  if (wall > shortest_preemption) {
    burst_.length = length_of_long_burst(wall);
    burst_.start = to_seconds(started_);
    burst_.end = to_seconds(stopped_);
    burst_.core = static_cast<unsigned>(sched_getcpu());
    if (burst_.length > shortest_probed_burst) {
      probe_after(burst_);
      // Time on another process is no interruption, since it is never charged.
      if (burst_.all_probes > 2 * burst_.probe * burst_.probes)
        burst_.all_probes = std::min(burst_.all_probes, to_seconds(thread_time() - synchronised_.thread));
    }
  }
  if (burst_.length <= shortest_burst_) burst_.length = 0;
  site_ = burst_.to;
  return_address_ = site;
}

Seconds Stopwatch::charge() { return own_burst.first_cpu < 0 ? 0 : denoiser_.charge(burst_) * slowdown_; }

}  // namespace tutti::compute
