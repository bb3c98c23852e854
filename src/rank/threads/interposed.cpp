// The ways in which a program's threads wait for each other without a deadline. Those with one are in clock/.

#include <semaphore.h>

#include <cerrno>

#include "rank/threads/waits.hpp"

namespace {

using namespace tutti::threads;

int follow(const Wait& wait, const auto& really) {
  begin_wait(wait);
  const int result = really();
  end_wait(result == 0 || wait.kind == Wait::Kind::barrier);
  return result;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
                   void* argument) noexcept {
  return create_thread(thread, attributes, start, argument);
}

int pthread_join(pthread_t thread, void** result) {
  const auto join = [&] { return TUTTI_REAL(pthread_join)(thread, result); };
  return is_followed() ? follow({Wait::Kind::join, "pthread_join", reinterpret_cast<void*>(thread)}, join) : join();
}

int pthread_cancel(pthread_t thread) {
  const int error = TUTTI_REAL(pthread_cancel)(thread);
  if (error == 0 && is_followed()) note_cancellation(thread);
  return error;
}

// Threads that find a mutex free need not have come in the order of their clocks, so only a real wait counts.
int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  const auto lock = [&] { return TUTTI_REAL(pthread_mutex_lock)(mutex); };
  if (this_thread == nullptr) return lock();
  if (const int error = pthread_mutex_trylock(mutex); error != EBUSY) return error;
  if (!is_followed()) return lock();
  ++mutex_waiters;
  const int error = follow({Wait::Kind::mutex, "pthread_mutex_lock", mutex}, lock);
  --mutex_waiters;
  return error;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  if (mutex_waiters > 0 && is_followed()) release(mutex, Waiters::all);
  return TUTTI_REAL(pthread_mutex_unlock)(mutex);
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  const auto wait = [&] { return TUTTI_REAL(pthread_cond_wait)(condition, mutex); };
  if (!is_followed()) return wait();
  if (mutex_waiters > 0) release(mutex, Waiters::all);
  return follow({Wait::Kind::condition, "pthread_cond_wait", condition}, wait);
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  if (is_followed()) release(condition, Waiters::one);
  return TUTTI_REAL(pthread_cond_signal)(condition);
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  if (is_followed()) release(condition, Waiters::all);
  return TUTTI_REAL(pthread_cond_broadcast)(condition);
}

int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  const auto wait = [&] { return TUTTI_REAL(pthread_barrier_wait)(barrier); };
  return is_followed() ? follow({Wait::Kind::barrier, "pthread_barrier_wait", barrier}, wait) : wait();
}

int sem_post(sem_t* semaphore) noexcept {
  if (is_followed()) note_post(semaphore);
  return TUTTI_REAL(sem_post)(semaphore);
}

int sem_trywait(sem_t* semaphore) noexcept {
  const int result = TUTTI_REAL(sem_trywait)(semaphore);
  if (result == 0 && is_followed()) take_post(semaphore);
  return result;
}

int sem_wait(sem_t* semaphore) {
  const auto wait = [&] { return TUTTI_REAL(sem_wait)(semaphore); };
  if (!is_followed()) return wait();
  const int result =
      TUTTI_REAL(sem_trywait)(semaphore) == 0 ? 0 : follow({Wait::Kind::other, "sem_wait", semaphore}, wait);
  if (result == 0) take_post(semaphore);
  return result;
}

}  // extern "C"
#pragma GCC visibility pop
