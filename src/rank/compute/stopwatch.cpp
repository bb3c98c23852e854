#include "rank/compute/stopwatch.hpp"

#include <sys/resource.h>
#include <sys/single_threaded.h>

#include "protocol/cpu_clock.hpp"
#include "rank/compute/threads.hpp"
#include "rank/interposing.hpp"

namespace tutti::compute {
namespace {

constexpr std::int64_t shortest_preemption = 4'000;
constexpr std::int64_t longest_unsynchronised = 200'000;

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

bool has_other_threads() { return __libc_single_threaded == 0; }

}  // namespace

Stopwatch::Stopwatch(const protocol::LaunchConfig& config, protocol::Mailbox& mailbox)
    : published_(mailbox.burst),
      is_on_(config.measures_computation),
      slowdown_(mailbox.seconds_per_cpu_second),
      cores_(std::max(1.0, mailbox.cores)),
      shortest_burst_(config.shortest_burst) {
  if (!is_on_) return;
  wall_clock_cost_ = cost_of_reading(wall_time);
  cpu_clock_cost_ = cost_of_reading(thread_time);
  if (has_other_threads()) take_other_threads_work(0, 0);  // from before MPI_Init
}

std::int64_t Stopwatch::thread_time() { return protocol::cpu_nanoseconds(CLOCK_THREAD_CPUTIME_ID); }

Seconds Stopwatch::simulated(std::int64_t nanoseconds) const {
  const Seconds seconds = static_cast<double>(nanoseconds) * 1e-9;
  return seconds > shortest_burst_ ? seconds * slowdown_ : 0;
}

void Stopwatch::synchronise() {
  rusage usage{};
  if (has_other_threads()) getrusage(RUSAGE_THREAD, &usage);
  const std::int64_t thread = thread_time();
  if (has_other_threads()) note_own_cpu_time(thread);
  const std::int64_t process = has_other_threads() ? protocol::cpu_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) : thread;
  synchronised_ = {wall_time(), thread, process, usage.ru_nvcsw, pthread_self()};
}

Seconds Stopwatch::work_beside_call(Seconds clock) {
  if (!is_on_ || !has_other_threads() || wall_time() - stopped_ < shortest_preemption) return 0;
  return std::max(0.0, call_began_ + take_other_threads_work(call_began_, slowdown_).total / cores_ - clock);
}

void Stopwatch::start(Seconds clock) {
  if (!is_on_) return;
  const std::int64_t now = wall_time();
  const bool is_stale = now - stopped_ > shortest_preemption || now - synchronised_.wall > longest_unsynchronised;
  if (is_stale) synchronise();
  started_ = is_stale ? synchronised_.wall : now;
  published_.clock.store(clock, std::memory_order_release);
  published_.cpu_nanoseconds.store(synchronised_.process + started_ - synchronised_.wall, std::memory_order_release);
}

Seconds Stopwatch::stop(Seconds clock) {
  if (!is_on_) return 0;
  stopped_ = wall_time();
  published_.cpu_nanoseconds.store(-1, std::memory_order_release);
  const std::int64_t wall = stopped_ - started_ - wall_clock_cost_;
  Seconds burst = simulated(wall);
  if (wall > shortest_preemption) {
    const bool is_same_thread = pthread_equal(synchronised_.id, pthread_self()) != 0;
    const std::int64_t before =
        is_same_thread ? synchronised_.thread + started_ - synchronised_.wall : own_cpu_time_accounted();
    const long waits = synchronised_.waits;
    synchronise();
    stopped_ = synchronised_.wall;
    burst = simulated(std::min(wall, synchronised_.thread - before));
    if (has_other_threads()) {
      // The threads share the rank's cores. If this one has blocked, it was presumably for the last of the others.
      const ThreadsWork others = take_other_threads_work(clock, slowdown_);
      const bool has_waited = !is_same_thread || synchronised_.waits != waits;
      burst = std::max({burst, (burst + others.total) / cores_, has_waited ? others.latest - clock : 0});
    }
  }
  call_began_ = clock + burst;
  return burst;
}

}  // namespace tutti::compute
