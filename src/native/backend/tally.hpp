#pragma once

#include <chrono>
#include <map>
#include <string>

#include "native/backend/mpi.hpp"
#include "report/profile.hpp"

namespace tutti {

// The cheapest clock there is. Its rate is found from the length of the whole run.
inline std::int64_t ticks_now() {
#ifdef __x86_64__
  return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#else
  return std::chrono::steady_clock::now().time_since_epoch().count();
#endif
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
  std::int64_t time = 0;  // ticks, until the ranks are gathered in nanoseconds
};

using Tallies = std::map<TallyKey, Tally>;

void add_tallies(const Tallies& more, Tallies& total);

// Collective; the result is whole on rank 0.
Profile gather_profile(Tallies own, Seconds per_tick, MPI_Comm comm);

}  // namespace tutti
