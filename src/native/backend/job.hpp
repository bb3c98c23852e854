#pragma once

#include <atomic>

#include "native/backend/communicator.hpp"

namespace tutti::native {

// The state of `tutti exec` in one process, from MPI_Init to MPI_Finalize.

// Just after MPI_Init. Ends the job if the ranks have different rules.
void begin_job() noexcept;

// Null for a communicator that is left to the library. All its ranks get the same answer.
[[gnu::noinline]] Communicator* look_up_communicator(MPI_Comm comm) noexcept;

// Changes whenever a handle may have changed its meaning.
inline std::atomic<std::uint64_t> handle_epoch = 1;

inline Communicator* communicator_for(MPI_Comm comm) {
  struct LastLookUp {
    std::uint64_t epoch;
    MPI_Comm comm;
    Communicator* found;
  };
  [[gnu::tls_model("initial-exec")]] static thread_local LastLookUp last;
  const std::uint64_t epoch = handle_epoch.load(std::memory_order_acquire);
  if (last.epoch != epoch || last.comm != comm) last = {epoch, comm, look_up_communicator(comm)};
  return last.found;
}

}  // namespace tutti::native
