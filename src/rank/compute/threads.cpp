#include "rank/compute/threads.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <list>
#include <mutex>

#include "protocol/cpu_clock.hpp"
#include "rank/interposing.hpp"

namespace tutti::compute {
namespace {

struct Thread {
  void* (*start)(void*) = nullptr;
  void* argument = nullptr;
  pthread_t id{};
  pid_t task = 0;  // 0 until it runs
  clockid_t cpu_clock{};
  std::int64_t accounted = 0;  // of its CPU time, in nanoseconds
  std::int64_t final_cpu = -1;
  std::atomic<std::int64_t> cpu_in_regions = -1;
  std::int64_t cpu_when_idle = -1;
  Seconds clock = 0;
  std::atomic<Seconds> slept = 0;
  std::atomic<bool> is_sleeping = false;

  bool has_ended() const { return final_cpu >= 0; }
  std::int64_t cpu_time() const {
    return has_ended() ? final_cpu : task == 0 ? 0 : protocol::cpu_nanoseconds(cpu_clock);
  }
};

constinit std::mutex threads_mutex;
constinit thread_local Thread* this_thread = nullptr;

// Never destroyed, since threads may outlive main().
std::list<Thread>& threads() {
  static auto* const all = [] {
    pthread_atfork([] { threads_mutex.lock(); }, [] { threads_mutex.unlock(); }, [] { threads_mutex.unlock(); });
    return new std::list<Thread>;
  }();
  return *all;
}

void adopt(Thread& thread) {
  thread.id = pthread_self();
  thread.task = gettid();
  pthread_getcpuclockid(thread.id, &thread.cpu_clock);
  this_thread = &thread;
}

// The first thread of the process is entered when it first asks.
Thread& caller() {
  if (this_thread == nullptr) adopt(threads().emplace_back());
  return *this_thread;
}

void* run_thread(void* entry) {
  static const pthread_key_t at_exit = [] {
    pthread_key_t key{};
    pthread_key_create(&key, [](void* ended) {
      const std::lock_guard lock(threads_mutex);
      static_cast<Thread*>(ended)->final_cpu = protocol::cpu_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
      this_thread = nullptr;
    });
    return key;
  }();
  Thread& thread = *static_cast<Thread*>(entry);
  {
    const std::lock_guard lock(threads_mutex);
    adopt(thread);
  }
  pthread_setspecific(at_exit, entry);
  return thread.start(thread.argument);
}

bool is_computing(Thread& thread) {
  if (thread.has_ended() || &thread == this_thread || thread.cpu_time() == thread.cpu_when_idle) return false;
  if (thread.task == 0) return true;
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "/proc/self/task/%d/stat", thread.task);
  const int file = open(text.data(), O_RDONLY | O_CLOEXEC);
  const std::string_view status(text.data(), to_size(std::max<ssize_t>(0, read(file, text.data(), text.size()))));
  close(file);
  if (status.find(") R ") != std::string_view::npos) return true;
  thread.cpu_when_idle = thread.cpu_time();
  return false;
}

}  // namespace

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*), void* argument) {
  std::unique_lock lock(threads_mutex);
  caller();
  // Those that have ended are kept for a while, for whoever joins them.
  constexpr std::size_t most_kept = 256;
  if (threads().size() > most_kept)
    threads().remove_if([](const Thread& old) {
      return old.has_ended() && (old.accounted == old.final_cpu || old.cpu_in_regions >= 0);
    });
  const auto entry = threads().emplace(threads().end(), start, argument);
  lock.unlock();
  const int error = TUTTI_REAL(pthread_create)(thread, attributes, run_thread, &*entry);
  lock.lock();
  if (error != 0) threads().erase(entry);
  return error;
}

ThreadsWork take_other_threads_work(Seconds clock, double slowdown) {
  const std::lock_guard lock(threads_mutex);
  ThreadsWork work;
  for (Thread& thread : threads()) {
    if (&thread == this_thread) continue;
    const std::int64_t now =
        std::max(thread.cpu_in_regions >= 0 ? thread.cpu_in_regions.load() : thread.cpu_time(), thread.accounted);
    const Seconds used = static_cast<double>(now - std::exchange(thread.accounted, now)) * 1e-9 * slowdown;
    if (used == 0) continue;
    thread.clock = std::max(thread.clock, clock) + used;
    work.total += used;
    ++work.threads;
    work.latest = std::max(work.latest, thread.clock);
  }
  return work;
}

void note_own_cpu_time(std::int64_t nanoseconds) {
  const std::lock_guard lock(threads_mutex);
  caller().accounted = nanoseconds;
}

std::int64_t own_cpu_time_accounted() {
  const std::lock_guard lock(threads_mutex);
  return caller().accounted;
}

void count_only_work_in_regions(std::int64_t nanoseconds) {
  if (this_thread != nullptr)
    this_thread->cpu_in_regions = std::max<std::int64_t>(0, this_thread->cpu_in_regions) + nanoseconds;
}

Seconds take_joined_thread(pthread_t thread, Seconds clock, Seconds waited) {
  const std::lock_guard lock(threads_mutex);
  Seconds end = 0;
  // An id is used again once its thread has been joined.
  threads().remove_if([&](const Thread& joined) {
    if (!joined.has_ended() || joined.id != thread) return false;
    // Real time passes much faster than simulated time, so only the sleep that the caller waited through counts.
    end = std::max(joined.clock, clock + std::min(joined.slept.load(), waited));
    return true;
  });
  return end;
}

RealSleep::RealSleep(Seconds duration) {
  if (this_thread == nullptr) return;
  this_thread->is_sleeping = true;
  this_thread->slept += duration;
}

RealSleep::~RealSleep() {
  if (this_thread != nullptr) this_thread->is_sleeping = false;
}

bool other_threads_are_busy() {
  const std::lock_guard lock(threads_mutex);
  return std::ranges::any_of(threads(), [](Thread& thread) { return thread.is_sleeping || is_computing(thread); });
}

void let_other_threads_work(Seconds duration, bool and_sleep) {
  // The CPU time of some thread that computes, or else the real time if one sleeps.
  const auto progress = [&](const Thread*& followed) -> Seconds {
    const std::lock_guard lock(threads_mutex);
    const auto busy = std::ranges::find_if(threads(), is_computing);
    followed = busy != threads().end() ? &*busy : nullptr;
    if (followed != nullptr) return static_cast<double>(followed->cpu_time()) * 1e-9;
    const bool sleeps =
        and_sleep && std::ranges::any_of(threads(), [](const Thread& thread) { return thread.is_sleeping.load(); });
    return sleeps ? static_cast<double>(protocol::cpu_nanoseconds(CLOCK_MONOTONIC)) * 1e-9 : -1;
  };
  const Thread* followed = nullptr;
  for (Seconds before = progress(followed); before >= 0 && duration > 0;) {
    const timespec nap{0, static_cast<long>(std::min(duration, 0.01) * 1e9)};
    TUTTI_REAL(nanosleep)(&nap, nullptr);
    const Thread* const earlier = followed;
    const Seconds after = progress(followed);
    duration -= followed == earlier ? after - before : static_cast<double>(nap.tv_nsec) * 1e-9;
    before = after;
  }
}

}  // namespace tutti::compute
