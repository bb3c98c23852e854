// Idle OpenMP threads must sleep here, where they outnumber the cores, and waking them takes far longer than on a node
// of their own. So a parallel region of GCC's OpenMP is charged the time that its slowest thread spends in its body.

#include <algorithm>
#include <mutex>

#include "protocol/cpu_clock.hpp"
#include "rank/compute/threads.hpp"
#include "rank/interposing.hpp"

namespace tutti::compute {
namespace {

using StartRegion = void(void (*body)(void*), void* data, unsigned threads, unsigned flags);

std::int64_t own_cpu_time() { return protocol::cpu_nanoseconds(CLOCK_THREAD_CPUTIME_ID); }

struct Region {
  // In nanoseconds.
  std::int64_t length() const {
    constexpr std::int64_t fork_and_join = 1'000;
    constexpr std::int64_t longest_tick = 100'000;
    constexpr std::int64_t cold_start = 5'000;
    // Among many threads the slowest has mostly been interrupted, and the next has found its caches cold.
    const bool is_noise = threads > 4 && longest - second_longest < longest_tick;
    return fork_and_join + std::max(total / threads, (is_noise ? second_longest : longest) - cold_start);
  }

  void (*body)(void*);
  void* data;
  pthread_t starter = pthread_self();
  std::mutex mutex;
  int threads = 0;
  std::int64_t total = 0;
  std::int64_t longest = 0;
  std::int64_t second_longest = 0;
};

void run_body(void* argument) {
  Region& region = *static_cast<Region*>(argument);
  const std::int64_t start = own_cpu_time();
  region.body(region.data);
  const std::int64_t used = own_cpu_time() - start;
  if (pthread_equal(region.starter, pthread_self()) == 0) count_only_work_in_regions(used);
  const std::lock_guard lock(region.mutex);
  ++region.threads;
  region.total += used;
  region.second_longest = std::max(region.second_longest, std::min(used, region.longest));
  region.longest = std::max(region.longest, used);
}

// Python loads each module, with the OpenMP library that it brings, out of sight of the others.
StartRegion* real_start_of(const void* caller) {
  static auto* const global = reinterpret_cast<StartRegion*>(dlsym(RTLD_NEXT, "GOMP_parallel"));
  static constinit thread_local std::pair<const void*, StartRegion*> latest;
  if (global != nullptr) return global;
  if (Dl_info module{}; latest.first != caller && dladdr(caller, &module) != 0) {
    void* const handle = dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    latest = {caller, reinterpret_cast<StartRegion*>(dlsym(handle, "GOMP_parallel"))};
    dlclose(handle);
  }
  return latest.second;
}

}  // namespace
}  // namespace tutti::compute

extern "C" [[gnu::visibility("default")]] void GOMP_parallel(void (*body)(void*), void* data, unsigned threads,
                                                             unsigned flags) {
  using namespace tutti::compute;
  StartRegion* const start_region = real_start_of(reinterpret_cast<const void*>(body));
  if (!own_burst.is_timed) return start_region(body, data, threads, flags);
  Region region{body, data};
  own_burst.is_timed = false;  // for regions within
  const std::int64_t start = own_cpu_time();
  const std::uint64_t burst = own_burst.number;
  start_region(run_body, &region, threads, flags);
  own_burst.is_timed = true;
  // A region with MPI calls inside has been charged bit by bit.
  if (region.threads > 1 && burst == own_burst.number)
    own_burst.correction += region.length() - (own_cpu_time() - start);
}
