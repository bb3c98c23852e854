#pragma once

#include <atomic>

#include "native/backend/communicator.hpp"

namespace tutti::native {

// The state of `tutti exec` in one process, from MPI_Init to MPI_Finalize.

// Just after MPI_Init. Ends the job if the ranks have different rules. `fail` makes the process's exit status non-zero.
void begin_job(void (*fail)()) noexcept;

struct LookUp {
  Communicator* found = nullptr;  // null for one that is left to the library; all its ranks get the same answer
  int error = MPI_SUCCESS;        // the library has refused the handle, and has called the error handler
  bool may_be_cached = false;
};
[[gnu::noinline]] LookUp look_up_communicator(MPI_Comm comm);

// MPI_Comm_free or MPI_Comm_disconnect, during which the program's callbacks may still use the communicator.
int free_communicator(MPI_Comm* comm, int (*library)(MPI_Comm*));

// Changes whenever a handle may have changed its meaning.
inline std::atomic<std::uint64_t> handle_epoch = 1;

inline LookUp communicator_for(MPI_Comm comm) {
  struct LastLookUp {
    std::uint64_t epoch;
    MPI_Comm comm;
    Communicator* found;
  };
  [[gnu::tls_model("initial-exec")]] static thread_local LastLookUp last;
  const std::uint64_t epoch = handle_epoch.load(std::memory_order_acquire);
  if (last.epoch == epoch && last.comm == comm) return {last.found};
  const LookUp result = look_up_communicator(comm);
  if (result.may_be_cached) last = {epoch, comm, result.found};
  return result;
}

}  // namespace tutti::native
