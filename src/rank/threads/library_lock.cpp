#include "rank/threads/library_lock.hpp"

#include <utility>

#include "rank/threads/thread_table.hpp"

namespace tutti::threads {
namespace {

constinit Mutex library_mutex;
constinit thread_local int lock_depth = 0;
constinit std::atomic<std::atomic<std::uint8_t>*> door = nullptr;

void lock_or_knock() {
  if (library_mutex.try_lock()) return;
  if (this_thread != nullptr) this_thread->is_knocking = true;
  if (std::atomic<std::uint8_t>* const flag = door) *flag = 1;
  library_mutex.lock();
  if (this_thread != nullptr) this_thread->is_knocking = false;
}

}  // namespace

void LibraryLock::acquire() {
  if (lock_depth++ == 0) lock_or_knock();
}

bool LibraryLock::try_acquire() {
  if (lock_depth == 0 && !library_mutex.try_lock()) return false;
  ++lock_depth;
  return true;
}

void LibraryLock::release() {
  if (lock_depth == 1) library_mutex.unlock();
  --lock_depth;
}

void LibraryLock::knock_on(std::atomic<std::uint8_t>& flag) { door = &flag; }

void LibraryLock::break_open() {
  door = nullptr;
  if (lock_depth == 0) library_mutex = {};
}

Unlocked::Unlocked() : depth_(std::exchange(lock_depth, 0)) {
  if (depth_ > 0) library_mutex.unlock();
}

Unlocked::~Unlocked() {
  if (depth_ > 0) lock_or_knock();
  lock_depth = depth_;
}

}  // namespace tutti::threads
