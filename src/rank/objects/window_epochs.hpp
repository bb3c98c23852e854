#pragma once

#include <map>
#include <optional>

#include "support/units.hpp"

namespace tutti::rank {

// MPI's rules for the synchronisation calls of one rank on one window. Each function throws if its call is out of
// place, and then changes nothing. Targets are ranks of the window.
class Epochs {
 public:
  struct HeldLock {
    bool is_exclusive = false;
    bool is_asserted = false;  // by MPI_MODE_NOCHECK, and so not really taken
  };

  void fence(bool no_precede, bool no_succeed);
  void start();
  void complete();
  void post();
  void require_posted() const;
  void end_exposure() { is_posted_ = false; }
  void lock(Rank target, HeldLock lock);
  HeldLock unlock(Rank target);
  void lock_all(HeldLock lock);
  HeldLock unlock_all();
  void require_passive() const;
  // In an epoch of MPI_Win_start the caller checks the target.
  void access(Rank target);
  void require_closed() const;

  bool is_started() const { return access_ == Access::started; }

 private:
  enum class Access : std::uint8_t {
    none,
    after_fence,  // which has opened an epoch only if an access follows
    fenced,
    started,
    locked,
    all_locked,
  };

  void require(Access expected, const char* complaint) const;
  void require_no_access_epoch() const;
  void require_not_posted() const;

  Access access_ = Access::none;
  bool is_posted_ = false;
  std::map<Rank, HeldLock> locks_;
  HeldLock lock_on_all_;
};

}  // namespace tutti::rank
