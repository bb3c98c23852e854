#include "rank/compute/stopwatch.hpp"

#include <sys/resource.h>
#include <sys/single_threaded.h>

#include "protocol/cpu_clock.hpp"
#include "rank/compute/cache_warmer.hpp"
#include "rank/compute/threads.hpp"
#include "rank/interposing.hpp"

namespace tutti::compute {
namespace {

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

// The loader moves code by whole pages, so this is the same in every process.
std::uint64_t number_of_site(const char* call, const void* site) {
  return reinterpret_cast<std::uintptr_t>(call) % 4096 << 12U | reinterpret_cast<std::uintptr_t>(site) % 4096;
}

bool has_other_threads() { return __libc_single_threaded == 0; }

}  // namespace

Stopwatch::Stopwatch(protocol::Header& header, protocol::Mailbox& mailbox)
    : published_(mailbox.burst),
      denoiser_(knowledge_of(header), denoiser_memory, header.config.processes),
      is_on_(header.config.measures_computation),
      shares_core_(mailbox.cores < 1),
      slowdown_(mailbox.seconds_per_cpu_second),
      cores_(std::max(1.0, mailbox.cores)),
      shortest_burst_(header.config.shortest_burst),
      ranks_share_cores_(header.config.ranks_share_cores) {
  if (!is_on_) return;
  wall_clock_cost_ = cost_of_reading(wall_time);
  cpu_clock_cost_ = cost_of_reading(thread_time);
  if (has_other_threads()) take_other_threads_work(0, 0);  // from before MPI_Init
}

std::int64_t Stopwatch::thread_time() { return protocol::cpu_nanoseconds(CLOCK_THREAD_CPUTIME_ID); }

void Stopwatch::synchronise() {
  rusage usage{};
  if (has_other_threads()) getrusage(RUSAGE_THREAD, &usage);
  const std::int64_t thread = thread_time();
  if (has_other_threads()) note_own_cpu_time(thread);
  const std::int64_t process = has_other_threads() ? protocol::cpu_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) : thread;
  synchronised_ = {wall_time(), thread, process, usage.ru_nvcsw, pthread_self()};
}

Seconds Stopwatch::promise() { return is_on_ && !shares_core_ ? denoiser_.promise(site_) * slowdown_ : 0; }

Seconds Stopwatch::work_beside_call(Seconds clock) {
  if (!is_on_ || !has_other_threads() || wall_time() - stopped_ < shortest_preemption) return 0;
  const ThreadsWork others = take_other_threads_work(call_began_, slowdown_);
  most_threads_ = std::max(most_threads_, others.threads + 1);
  return std::max(0.0, call_began_ + others.total / cores_ - clock);
}

void Stopwatch::start(Seconds clock) {
  if (!is_on_) return;
  own_burst = {true, own_burst.number + 1};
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
  published_.cpu_nanoseconds.store(synchronised_.process + started_ - synchronised_.wall, std::memory_order_release);
}

// In this machine's time.
Seconds Stopwatch::length_of_long_burst(Seconds clock, std::int64_t wall) {
  const bool is_same_thread = pthread_equal(synchronised_.id, pthread_self()) != 0;
  const std::int64_t before =
      is_same_thread ? synchronised_.thread + started_ - synchronised_.wall : own_cpu_time_accounted();
  const long waits = synchronised_.waits;
  synchronise();
  const Seconds own =
      to_seconds(std::max<std::int64_t>(0, std::min(synchronised_.thread - before, wall) + own_burst.correction));
  if (!has_other_threads()) return own;
  // The threads share the rank's cores. If this one has blocked, it was presumably for the last of the others.
  const ThreadsWork others = take_other_threads_work(clock, slowdown_);
  most_threads_ = std::max(most_threads_, others.threads + 1);
  const bool has_waited = !is_same_thread || synchronised_.waits != waits;
  return std::max(
      {own, (own + others.total / slowdown_) / cores_, has_waited ? (others.latest - clock) / slowdown_ : 0});
}

Seconds Stopwatch::stop(Seconds clock, const char* call, const void* site) {
  if (!is_on_) return 0;
  stopped_ = wall_time();
  published_.cpu_nanoseconds.store(-1, std::memory_order_release);
  const std::int64_t wall = std::max<std::int64_t>(0, stopped_ - started_ - wall_clock_cost_);
  denoise::Burst burst{site_, number_of_site(call, site), to_seconds(wall), is_cold_};
  if (wall > shortest_preemption) {
    burst.length = length_of_long_burst(clock, wall);
    burst.start = to_seconds(started_);
    burst.end = to_seconds(stopped_);
    burst.core = static_cast<unsigned>(sched_getcpu());
    if (burst.length > shortest_probed_burst) {
      probe_after(burst);
      // Time on another process is no interruption, since it is never charged.
      if (burst.all_probes > 2 * burst.probe * burst.probes)
        burst.all_probes = std::min(burst.all_probes, to_seconds(thread_time() - synchronised_.thread));
    }
  }
  if (burst.length <= shortest_burst_) burst.length = 0;
  site_ = burst.to;
  return_address_ = site;
  const Seconds charged = denoiser_.charge(burst) * slowdown_;
  call_began_ = clock + charged;
  return charged;
}

}  // namespace tutti::compute
