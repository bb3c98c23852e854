#pragma once

#include <chrono>
#include <ctime>
#include <map>
#include <string>

#include "native/backend/mpi.hpp"
#include "report/profile.hpp"

namespace tutti::native {

// The cheapest exact clock. Its rate is found from the length of the whole run.
inline std::int64_t ticks_now() {
#ifdef __x86_64__
  return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#else
  return std::chrono::steady_clock::now().time_since_epoch().count();
#endif
}

inline std::int64_t coarse_nanoseconds_now() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// What all ranks of a call agree on.
struct TallyKey {
  Collective collective = Collective::barrier;
  int size_class = 0;
  Rank ranks = 0;
  Rank ranks_per_node = 0;
  std::string algorithm;
  std::string fallback;

  auto operator<=>(const TallyKey&) const = default;
};

// Summed over the ranks that have been added in.
struct Tally {
  std::int64_t calls = 0;
  Bytes bytes = 0;
  // The time is the sum of the two.
  std::int64_t ticks = 0;
  std::int64_t nanoseconds = 0;

  // Two readings of the exact clock add a tenth to the shortest calls. Once there have been many such calls, the
  // kernel's coarse clock takes over: it steps during a call as often as the call's length makes likely, so its sum
  // has no bias, and it still sees every long wait.
  template <typename Work>
  int count(Bytes size, Work work) {
    constexpr std::int64_t many = 2'000;
    constexpr std::int64_t brief = 12'000;  // ticks or nanoseconds, which are near enough
    const bool coarse = ++calls > many && ticks + nanoseconds < brief * calls;
    bytes += size;
    const std::int64_t start = coarse ? coarse_nanoseconds_now() : ticks_now();
    const int code = work();
    if (coarse) {
      nanoseconds += coarse_nanoseconds_now() - start;
    } else {
      ticks += ticks_now() - start;
    }
    return code;
  }
};

using Tallies = std::map<TallyKey, Tally>;

void add_tallies(const Tallies& more, Tallies& total);

// Collective; the result is whole on rank 0.
report::Profile gather_profile(Tallies own, Seconds per_tick, MPI_Comm comm);

}  // namespace tutti::native
