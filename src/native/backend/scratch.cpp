#include "native/backend/scratch.hpp"

#include <atomic>

namespace tutti::native {
namespace {

// Over all communicators of the process. A call that needs more has its memory for that call only.
constexpr Bytes most_kept_scratch = 256 * MiB;
std::atomic<Bytes> kept_scratch = 0;

}  // namespace

Scratch::~Scratch() { kept_scratch -= capacity_; }

Scratch::Block Scratch::allocate(Bytes bytes) {
  return Block(static_cast<std::byte*>(::operator new (to_size(bytes), std::align_val_t{alignment})));
}

void Scratch::grow() {
  extra_.clear();
  if (kept_scratch + wanted_ - capacity_ > most_kept_scratch) return;
  kept_ = allocate(wanted_);
  kept_scratch += wanted_ - capacity_;
  capacity_ = wanted_;
}

}  // namespace tutti::native
