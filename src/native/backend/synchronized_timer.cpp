#include "native/backend/synchronized_timer.hpp"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <chrono>

namespace tutti::native {
namespace {

constexpr int clock_probes = 8;
constexpr std::size_t fewest_samples = 3;
constexpr std::size_t most_samples = 2000;

}  // namespace

Seconds local_clock() {
  static const auto origin = std::chrono::steady_clock::now();
  return std::chrono::duration<Seconds>(std::chrono::steady_clock::now() - origin).count();
}

SynchronizedTimer::SynchronizedTimer(MPI_Comm comm)
    : comm_(comm),
      shadow_(comm),
      allreduce_(selector_, {.collective = Collective::allreduce,
                             .layout = Layout::in_blocks(size_of(comm), 1),
                             .count = std::tuple_size_v<Numbers4>,
                             .element_bytes = sizeof(double),
                             .in_place = true}) {}

Seconds SynchronizedTimer::now() const { return local_clock() + offset_; }

void SynchronizedTimer::keep_largest(Numbers4& values) {
  const UserBuffer buffer{values.data(), std::ssize(values), MPI_DOUBLE};
  shadow_.run(allreduce_, {Collective::allreduce, comm_, {MPI_IN_PLACE}, buffer, 0, MPI_MAX}, datatypes_);
}

double SynchronizedTimer::largest(double value) {
  Numbers4 values{value};
  keep_largest(values);
  return values[0];
}

// Down a binomial tree, each rank asks its parent for the time, and trusts the quickest answer.
void SynchronizedTimer::synchronise_clocks() {
  const Rank rank = rank_in(comm_);
  const auto own_bit = static_cast<Rank>(std::bit_floor(to_size(rank)));
  Seconds quickest = std::numeric_limits<Seconds>::infinity();
  for (int probe = 0; rank > 0 && probe < clock_probes; ++probe) {
    const Seconds asked = local_clock();
    Seconds answer = 0;
    check_mpi(PMPI_Sendrecv(&asked, 1, MPI_DOUBLE, rank - own_bit, 0, &answer, 1, MPI_DOUBLE, rank - own_bit, 0, comm_,
                            MPI_STATUS_IGNORE));
    const Seconds round_trip = local_clock() - asked;
    if (round_trip < quickest) offset_ = answer - (asked + round_trip / 2);
    quickest = std::min(quickest, round_trip);
  }
  for (Rank bit = std::max(1, 2 * own_bit); rank + bit < size_of(comm_); bit *= 2) {
    for (int probe = 0; probe < clock_probes; ++probe) {
      Seconds time = 0;
      check_mpi(PMPI_Recv(&time, 1, MPI_DOUBLE, rank + bit, 0, comm_, MPI_STATUS_IGNORE));
      time = now();
      check_mpi(PMPI_Send(&time, 1, MPI_DOUBLE, rank + bit, 0, comm_));
    }
  }
}

Seconds SynchronizedTimer::median_time(const std::function<void()>& call, Seconds budget) {
  synchronise_clocks();
  const Seconds began = largest(now());
  Seconds synchronised = began;
  std::vector<Seconds> samples;
  Seconds own_time = -1;
  Seconds own_notice = now() - began;  // how long it took this rank to learn the time last agreed
  for (;;) {
    Numbers4 agreed{now(), own_time, own_notice};
    keep_largest(agreed);
    const auto [latest, slowest, notice, unused] = agreed;
    own_notice = now() - latest;
    own_time = -1;
    if (slowest >= 0) samples.push_back(slowest);
    if (samples.size() >= most_samples || (samples.size() >= fewest_samples && latest - began > budget)) break;
    // Clocks drift by some parts in a million.
    if (slowest >= 0 && latest - synchronised > std::max(0.01, 500 * slowest)) {
      synchronise_clocks();
      synchronised = largest(now());
      continue;
    }
    const Seconds start = latest + 1.5 * notice + 1e-6;
    Seconds entered = now();
    for (; entered < start; entered = now()) {
      if (start - entered > 10e-6) sched_yield();  // ranks may share a core
    }
    call();
    own_time = now() - entered;
  }
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

}  // namespace tutti::native
