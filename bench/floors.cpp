// What the machine itself charges for the things that a run cannot avoid. Prints one JSON object, in seconds.
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>
#include <cstring>
#include <vector>

#include "protocol/futex.hpp"
#include "support/units.hpp"

namespace tutti {
namespace {

using Futex = std::atomic<std::uint32_t>;

void wake(Futex& futex) {
  ++futex;
  protocol::futex_wake(futex);
}

Seconds seconds_each(int repeats, const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) work();
  return std::chrono::duration<Seconds>(std::chrono::steady_clock::now() - start).count() / repeats;
}

// Waking a sleeping process and letting it block again, when `processes` are woken together.
Seconds process_switch(int processes, int rounds) {
  const std::size_t bytes = to_size(processes + 2) * sizeof(Futex);
  auto* futexes = static_cast<Futex*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  Futex& all_done = futexes[processes];
  std::atomic<std::uint32_t>& awake = futexes[processes + 1];
  for (int process = 0; process < processes; ++process) {
    if (fork() != 0) continue;
    for (std::uint32_t round = 0; round <= static_cast<std::uint32_t>(rounds) + 1; ++round) {
      while (futexes[process] == round) protocol::futex_wait(futexes[process], round);
      if (--awake == 0) wake(all_done);
    }
    _exit(0);
  }
  const auto one_round = [&] {
    const std::uint32_t heard = all_done;
    awake = static_cast<std::uint32_t>(processes);
    for (int process = 0; process < processes; ++process) wake(futexes[process]);
    while (all_done == heard) protocol::futex_wait(all_done, heard);
  };
  one_round();
  const Seconds each = seconds_each(rounds, one_round) / processes;
  one_round();
  while (wait(nullptr) > 0) {
  }
  munmap(futexes, bytes);
  return each;
}

Seconds copy_of_a_mebibyte() {
  std::vector<char> from(MiB, 1);
  std::vector<char> to(MiB);
  return seconds_each(2000, [&] {
    std::memcpy(to.data(), from.data(), MiB);
    asm volatile("" : : "r"(to.data()) : "memory");
  });
}

}  // namespace
}  // namespace tutti

int main() {
  fmt::print("{{\"lone_switch\": {}, \"batched_switch\": {}, \"copy_mebibyte\": {}}}\n",
             tutti::process_switch(1, 20000), tutti::process_switch(1024, 50), tutti::copy_of_a_mebibyte());
}
