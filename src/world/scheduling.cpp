#include "world/scheduling.hpp"

#include <sched.h>

#include <utility>

#include "wire/cpu_clock.hpp"

namespace tutti {

void schedule_line(const wire::Header& header, int line) {
  if (header.ranks_spin) return;
  const sched_param none{};
  sched_setscheduler(0, SCHED_BATCH, &none);
  cpu_set_t cores;
  if (!header.lines_take_turns || sched_getaffinity(0, sizeof cores, &cores) != 0) return;
  std::size_t core = 0;
  for (int skipped = line % CPU_COUNT(&cores); !CPU_ISSET(core, &cores) || skipped-- > 0;) ++core;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

void StarvationWatch::note_nap() {
  using namespace std::chrono_literals;
  wire::Header& header = mailboxes_.header();
  if (header.ranks_spin || header.ranks_starve) return;
  ++naps_;
  const auto elapsed = std::chrono::steady_clock::now() - last_.time;
  if (elapsed < 20ms + ranks_ * 500us) return;  // a sample costs two system calls for each rank
  const bool naps_are_long = elapsed > std::exchange(naps_, 0) * 250us;
  const Sample before = std::exchange(last_, take_sample());
  const bool is_comparable = before.living >= 0 && before.living == last_.living;
  if (is_comparable && naps_are_long && last_.cpu_time - before.cpu_time < elapsed / 2) header.ranks_starve = 1;
}

StarvationWatch::Sample StarvationWatch::take_sample() const {
  const auto used = [](clockid_t clock) { return std::chrono::nanoseconds(wire::cpu_nanoseconds(clock)); };
  Sample sample{std::chrono::steady_clock::now(), used(CLOCK_PROCESS_CPUTIME_ID), 0};
  for (Rank rank = 0; rank < ranks_; ++rank) {
    const pid_t pid = mailboxes_.mailbox(rank).pid;
    if (pid == 0) return {sample.time};
    clockid_t clock{};
    if (clock_getcpuclockid(pid, &clock) != 0) continue;
    sample.cpu_time += used(clock);
    ++sample.living;
  }
  return sample;
}

}  // namespace tutti
