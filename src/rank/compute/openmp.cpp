// Idle OpenMP threads must sleep here, where they outnumber the cores, and waking them takes far longer than on a node
// of their own. So a parallel region of GCC's OpenMP is charged the time that its slowest thread spends in its body.
// If its threads call MPI or wait long at a barrier, their own clocks say when it ends.

#include <algorithm>
#include <array>
#include <utility>

#include "protocol/cpu_clock.hpp"
#include "rank/interposing.hpp"
#include "rank/threads/horizon.hpp"

namespace tutti::compute {
namespace {

using threads::Moment;
using threads::own_burst;
using threads::Table;
using threads::this_thread;
using threads::Thread;

constexpr std::int64_t longest_tick = 100'000;

std::int64_t own_cpu_time() { return protocol::cpu_nanoseconds(CLOCK_THREAD_CPUTIME_ID); }

// The table's lock guards it.
struct Region {
  // In nanoseconds.
  std::int64_t length() const {
    constexpr std::int64_t fork_and_join = 1'000;
    constexpr std::int64_t cold_start = 5'000;
    if (follows_clocks) return fork_and_join + of_master;
    // Among many threads the slowest has mostly been interrupted, and the next has found its caches cold.
    const bool is_noise = threads > 4 && longest - second_longest < longest_tick;
    return fork_and_join + std::max(total / threads, (is_noise ? second_longest : longest) - cold_start);
  }

  void (*body)(void*);
  void* data;
  const Thread* master;
  Moment forked{};
  Moment joined{};
  std::array<Moment, 2> barriers{};  // a thread may reach the next before another has left the last
  bool follows_clocks = false;
  std::int64_t of_master = 0;
  int threads = 0;
  std::int64_t total = 0;
  std::int64_t longest = 0;
  std::int64_t second_longest = 0;
};

struct Membership {
  Region* region = nullptr;
  void (*body)(void*) = nullptr;  // also of a region that is not timed
  std::size_t barriers = 0;
};
constinit thread_local Membership membership;

void run_body(void* argument) {
  Region& region = *static_cast<Region*>(argument);
  Thread& thread = threads::own_thread();
  const bool is_master = &thread == region.master;
  const std::int64_t start = own_cpu_time();
  const std::uint64_t burst = own_burst.number;
  if (!is_master) {
    Table table;
    table.skip(thread, start);
    thread.team = Thread::Team::at_work;
    thread.time = region.forked;
    thread.was_idle = false;
  }
  const Membership outer = std::exchange(membership, {&region, region.body});
  region.body(region.data);
  membership = outer;
  const std::int64_t used = own_cpu_time() - start;

  Table table;
  ++region.threads;
  region.total += used;
  region.second_longest = std::max(region.second_longest, std::min(used, region.longest));
  region.longest = std::max(region.longest, used);
  region.follows_clocks = region.follows_clocks || own_burst.number != burst;
  table.ring_any();
  if (is_master) return void(region.of_master = used);
  table.account(thread, start + used);
  thread.team = Thread::Team::between_regions;
  move_up(region.joined, thread.time);
}

void pass_barrier(void (*really)()) {
  Region* const region = membership.region;
  if (region == nullptr) return really();
  Moment& latest = region->barriers[membership.barriers++ % 2];
  const std::int64_t reached = own_cpu_time();
  {
    Table table;
    move_up(latest, table.time_at(*this_thread, reached));
    table.ring_any();
  }
  really();
  Table table;
  const Seconds noise = region->follows_clocks ? 0 : longest_tick * 1e-9 * threads::settings().slowdown;
  if (latest.clock <= table.time_at(*this_thread, reached).clock + noise) return;
  table.account(*this_thread, reached);
  table.skip(*this_thread, own_cpu_time());
  move_up(this_thread->time, latest);
  region->follows_clocks = true;
}

// Python loads each module, with the OpenMP library that it brings, out of sight of the others.
template <auto& ours>
auto* real_for(const void* caller, const char* name) {
  using Function = decltype(&ours);
  static auto* const global = reinterpret_cast<Function>(dlsym(RTLD_NEXT, name));
  static constinit thread_local std::pair<const void*, Function> latest;
  if (global != nullptr) return global;
  if (Dl_info module{}; latest.first != caller && dladdr(caller, &module) != 0) {
    void* const handle = dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    latest = {caller, reinterpret_cast<Function>(dlsym(handle, name))};
    dlclose(handle);
  }
  return latest.second;
}

// The body may have jumped to the function, and then that returns into this library.
const void* code_in_region(const void* returns_to) {
  return membership.body != nullptr ? reinterpret_cast<const void*>(membership.body) : returns_to;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void GOMP_parallel(void (*body)(void*), void* data, unsigned count, unsigned flags) {
  auto* const start_region = real_for<GOMP_parallel>(reinterpret_cast<const void*>(body), "GOMP_parallel");
  if (!own_burst.is_timed) {
    const Membership outer = std::exchange(membership, {.body = body});
    start_region(body, data, count, flags);
    membership = outer;
    return;
  }
  Thread& master = threads::own_thread();
  own_burst.is_timed = false;  // for regions within
  const std::int64_t start = own_cpu_time();
  const std::uint64_t burst = own_burst.number;
  Region region{body, data, &master, Table().time_at(master, start)};
  ++threads::open_regions;
  start_region(run_body, &region, count, flags);
  --threads::open_regions;
  own_burst.is_timed = true;
  if (region.threads == 1) return;

  Table table;
  master.has_synchronised = true;
  // Where the master has made MPI calls, it has been charged bit by bit.
  const std::int64_t correction = burst == own_burst.number ? region.length() - (own_cpu_time() - start) : 0;
  own_burst.correction += correction;
  master.accounted -= correction;
  if (!region.follows_clocks) return;
  table.account_own();
  move_up(master.time, region.joined);
}

void GOMP_barrier() {
  pass_barrier(real_for<GOMP_barrier>(code_in_region(__builtin_return_address(0)), "GOMP_barrier"));
}

void GOMP_loop_end() {
  pass_barrier(real_for<GOMP_loop_end>(code_in_region(__builtin_return_address(0)), "GOMP_loop_end"));
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace tutti::compute
