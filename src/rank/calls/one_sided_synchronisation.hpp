#pragma once

#include "rank/calls/entry.hpp"

namespace tutti::rank {

// Whether the assertions include `mode`. Libraries let any call have any of them.
inline bool asserts(int assertions, int mode) {
  constexpr int all = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;
  if ((assertions & ~all) != 0)
    fail(Fault::assertion, "{} is not a combination of a window's MPI_MODE_ flags", assertions);
  return (assertions & mode) != 0;
}

namespace communicating {

inline void Win_fence(int assertions, Window& window) {
  window.fence(asserts(assertions, MPI_MODE_NOPRECEDE), asserts(assertions, MPI_MODE_NOSUCCEED));
}

inline void Win_post(const Group& origins, int assertions, Window& window) {
  asserts(assertions, 0);
  window.post(origins);
}

inline void Win_start(const Group& targets, int assertions, Window& window) {
  window.start(targets, asserts(assertions, MPI_MODE_NOCHECK));
}

inline void Win_complete(Window& window) { window.complete(); }
inline void Win_wait(Window& window) { window.wait(Request::Patience::block); }
inline void Win_test(Window& window, int& flag) { flag = window.wait(Request::Patience::poll); }

inline void Win_lock(int type, int target, int assertions, Window& window) {
  if (type != MPI_LOCK_EXCLUSIVE && type != MPI_LOCK_SHARED)
    fail(Fault::lock_type, "{} is neither MPI_LOCK_EXCLUSIVE nor MPI_LOCK_SHARED", type);
  window.lock(to_rank(target), {type == MPI_LOCK_EXCLUSIVE, asserts(assertions, MPI_MODE_NOCHECK)});
}

inline void Win_unlock(int target, Window& window) { window.unlock(to_rank(target)); }
inline void Win_lock_all(int assertions, Window& window) {
  window.lock_all({.is_asserted = asserts(assertions, MPI_MODE_NOCHECK)});
}
inline void Win_unlock_all(Window& window) { window.unlock_all(); }

inline void Win_flush(int target, Window& window) { window.flush(to_rank(target), Window::Completion::remote); }
inline void Win_flush_all(Window& window) { window.flush(std::nullopt, Window::Completion::remote); }
inline void Win_flush_local(int target, Window& window) { window.flush(to_rank(target), Window::Completion::local); }
inline void Win_flush_local_all(Window& window) { window.flush(std::nullopt, Window::Completion::local); }

// There is only one copy of the memory, but a loop around this call waits for it to change.
inline void Win_sync(Window& /*window*/) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  client::poll({});
}

}  // namespace communicating
}  // namespace tutti::rank
