#include "rank/threads/waits.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <utility>

#include "rank/threads/horizon.hpp"

namespace tutti::threads {
namespace {

struct Post {
  const void* semaphore = nullptr;
  Moment time;
};

// The latest, of all semaphores.
constinit std::array<Post, 256> posts{};
constinit std::size_t posts_made = 0;

bool waits_on(const Thread& thread, const void* object) {
  return thread.wait.object == object && !thread.wait.is_ended;
}

Moment own_time(Table& table) {
  table.account_own();
  return this_thread->time;
}

// The first to leave finds all of its round, and only those, since none can have come back yet.
void level_barrier(Table& table, const void* barrier) {
  Moment latest;
  for (const Thread& thread : table.live()) {
    if (waits_on(thread, barrier)) move_up(latest, thread.time);
  }
  for (Thread& thread : table.live()) {
    if (waits_on(thread, barrier)) thread.wait.is_ended = true, thread.wait.end = latest;
  }
}

}  // namespace

void begin_wait(const Wait& wait) {
  Table table;
  table.account_own();
  this_thread->wait = wait;
  if (wait.kind == Wait::Kind::join)
    this_thread->wait.is_ended =
        std::ranges::count(table.ended(), reinterpret_cast<pthread_t>(wait.object), &Thread::id) > 0;
  if (wait.kind != Wait::Kind::mutex) table.ring_any();
}

void end_wait(bool has_succeeded) {
  const int error = errno;
  const InLibrary in_library;
  std::list<Thread> joined;
  Table table;
  Thread& thread = *this_thread;
  if (thread.wait.kind == Wait::Kind::barrier && !thread.wait.is_ended) level_barrier(table, thread.wait.object);
  const Wait wait = std::exchange(thread.wait, {});
  if (std::exchange(thread.was_idle, false)) move_up(thread.time, present);
  if (wait.is_ended && has_succeeded) move_up(thread.time, wait.end);
  if (wait.kind == Wait::Kind::join && has_succeeded) {
    const auto ended = std::ranges::find(table.ended(), reinterpret_cast<pthread_t>(wait.object), &Thread::id);
    if (ended != table.ended().end())
      move_up(thread.time, ended->time), joined.splice(joined.end(), table.ended(), ended);
  }
  table.skip(thread, thread.cpu_time());
  errno = error;
}

Seconds begin_timed_wait(Wait wait, Seconds duration) {
  wait.timeout = std::max(present.load(),
                          [] {
                            Table table;
                            return own_time(table).clock;
                          }()) +
                 duration;
  begin_wait(wait);
  return wait.timeout;
}

bool may_time_out() {
  const InLibrary in_library;
  const auto is_in_call = [](const Thread& thread) { return thread.place != Thread::Place::in_program; };
  if (Table table; std::ranges::any_of(table.live(), is_in_call)) return false;
  const Seconds timeout = this_thread->wait.timeout;
  return find_horizon({.wanted = timeout, .counts_timeouts = false}).time >= timeout;
}

bool was_released() {
  const Table table;
  return this_thread->wait.is_ended;
}

void release(const void* object, Waiters waiters) {
  Table table;
  std::optional<Moment> now;
  for (Thread& thread : table.live()) {
    // Whoever gets a mutex gets it from the last to unlock.
    if (thread.wait.object != object || (thread.wait.is_ended && thread.wait.kind != Wait::Kind::mutex)) continue;
    if (!now) now = own_time(table);
    thread.wait.is_ended = true;
    thread.wait.end = *now;
    if (waiters == Waiters::one) return;
  }
}

void note_post(const void* semaphore) {
  Table table;
  posts[posts_made++ % posts.size()] = {semaphore, own_time(table)};
}

void take_post(const void* semaphore) {
  Table table;
  for (std::size_t age = 0; age < posts.size(); ++age) {
    Post& post = posts[(posts_made + age) % posts.size()];
    if (post.semaphore != semaphore) continue;
    table.account_own();
    move_up(this_thread->time, std::exchange(post, {}).time);
    return;
  }
}

void note_cancellation(pthread_t thread) {
  Table table;
  const auto found = std::ranges::find(table.live(), thread, &Thread::id);
  if (found == table.live().end()) return;
  found->is_cancelled = true;
  ring(*found);
}

}  // namespace tutti::threads
