#pragma once

#include <array>
#include <functional>

#include "native/backend/shadow_comm.hpp"

namespace tutti::native {

// Starts all ranks of a communicator at one instant of a shared clock. A barrier would let them go up to several
// latencies apart, which is as long as a short collective takes. It uses none of the library's collectives, since
// those are what is being changed and timed.
class SynchronizedTimer {
 public:
  // Collective, as are all its functions.
  explicit SynchronizedTimer(MPI_Comm comm);

  // The largest over all ranks.
  double largest(double value);

  // The median over repeated calls of the slowest rank's time. Throws what `call` throws.
  Seconds median_time(const std::function<void()>& call, Seconds budget);

 private:
  using Numbers4 = std::array<double, 4>;

  void keep_largest(Numbers4& values);
  Seconds now() const;
  void synchronise_clocks();

  MPI_Comm comm_;
  ShadowComm shadow_;
  Datatypes datatypes_;
  PlainSelector selector_;
  CachedPlan allreduce_;
  Seconds offset_ = 0;  // from this rank's clock to rank 0's
};

Seconds local_clock();

}  // namespace tutti::native
