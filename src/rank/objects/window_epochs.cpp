#include "rank/objects/window_epochs.hpp"

#include "rank/client/client.hpp"
#include "rank/objects/error.hpp"

namespace tutti::rank {

void Epochs::require(Access expected, const char* complaint) const {
  if (access_ != expected) fail(Fault::epoch, "{}", complaint);
}

void Epochs::require_no_access_epoch() const {
  if (access_ == Access::fenced)
    fail(Fault::epoch, "the accesses since the last MPI_Win_fence are not complete: call MPI_Win_fence first");
  if (access_ == Access::started) fail(Fault::epoch, "the epoch of MPI_Win_start is open: call MPI_Win_complete first");
  if (access_ == Access::locked)
    fail(Fault::epoch, "rank {} of the window is still locked: call MPI_Win_unlock first", locks_.begin()->first);
  if (access_ == Access::all_locked)
    fail(Fault::epoch, "the epoch of MPI_Win_lock_all is open: call MPI_Win_unlock_all first");
}

void Epochs::require_not_posted() const {
  if (is_posted_) fail(Fault::epoch, "the epoch of MPI_Win_post is open: call MPI_Win_wait first");
}

void Epochs::require_closed() const {
  require_no_access_epoch();
  require_not_posted();
}

void Epochs::fence(bool no_precede, bool no_succeed) {
  if (access_ != Access::fenced) require_no_access_epoch();
  require_not_posted();
  if (no_precede && access_ == Access::fenced)
    client::warn("MPI_Win_fence was given MPI_MODE_NOPRECEDE, though it has accesses to complete");
  access_ = no_succeed ? Access::none : Access::after_fence;
}

void Epochs::start() {
  require_no_access_epoch();
  access_ = Access::started;
}

void Epochs::complete() {
  require(Access::started, "there is no epoch to complete: call MPI_Win_start first");
  access_ = Access::none;
}

void Epochs::post() {
  require_not_posted();
  is_posted_ = true;
}

void Epochs::require_posted() const {
  if (!is_posted_) fail(Fault::epoch, "there is no exposure epoch to end: call MPI_Win_post first");
}

void Epochs::lock(Rank target, HeldLock lock) {
  if (access_ != Access::locked) require_no_access_epoch();
  if (!locks_.emplace(target, lock).second)
    fail(Fault::epoch, "this rank has locked rank {} of the window already", target);
  access_ = Access::locked;
}

Epochs::HeldLock Epochs::unlock(Rank target) {
  const auto held = locks_.extract(target);
  if (!held) fail(Fault::epoch, "this rank has not locked rank {} of the window with MPI_Win_lock", target);
  if (locks_.empty()) access_ = Access::none;
  return held.mapped();
}

void Epochs::lock_all(HeldLock lock) {
  require_no_access_epoch();
  access_ = Access::all_locked;
  lock_on_all_ = lock;
}

Epochs::HeldLock Epochs::unlock_all() {
  require(Access::all_locked, "this rank has not locked the window with MPI_Win_lock_all");
  access_ = Access::none;
  return lock_on_all_;
}

void Epochs::require_passive() const {
  if (access_ != Access::all_locked)
    require(Access::locked, "this needs a passive-target epoch: call MPI_Win_lock or MPI_Win_lock_all first");
}

void Epochs::access(Rank target) {
  if (access_ == Access::none)
    fail(Fault::epoch, "no epoch is open: call MPI_Win_fence, MPI_Win_start, MPI_Win_lock or MPI_Win_lock_all first");
  if (access_ == Access::locked && !locks_.contains(target))
    fail(Fault::epoch, "the target, rank {}, is not locked: call MPI_Win_lock for it first", target);
  if (access_ == Access::after_fence) access_ = Access::fenced;
}

}  // namespace tutti::rank
