// What the machine itself charges for the things that a run cannot avoid. Prints one JSON object, in seconds.
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cstring>
#include <vector>

#include "wire/futex.hpp"

namespace tutti {
namespace {

Seconds seconds_each(int repeats, const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) work();
  return std::chrono::duration<Seconds>(std::chrono::steady_clock::now() - start).count() / repeats;
}

// Waking a sleeping process and letting it block again, when `processes` are woken together.
Seconds process_switch(int processes, int rounds) {
  struct alignas(64) Word {
    std::atomic<int> value;
  };
  const std::size_t bytes = to_size(processes + 1) * sizeof(Word);
  auto* words = static_cast<Word*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::atomic<int>& awake = words[processes].value;
  for (int process = 0; process < processes; ++process) {
    if (fork() != 0) continue;
    for (int round = 0; round <= rounds; ++round) {
      while (words[process].value == round) wire::sleep_while_equal(words[process].value, round);
      if (--awake == 0) wire::wake_sleeper(awake);
    }
    _exit(0);
  }
  const auto one_round = [&] {
    awake = processes;
    for (int process = 0; process < processes; ++process) {
      ++words[process].value;
      wire::wake_sleeper(words[process].value);
    }
    for (int left = awake; left > 0; left = awake) wire::sleep_while_equal(awake, left);
  };
  const Seconds each = seconds_each(rounds, one_round) / processes;
  one_round();
  while (wait(nullptr) > 0) {
  }
  munmap(words, bytes);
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
             tutti::process_switch(1, 20000), tutti::process_switch(256, 300), tutti::copy_of_a_mebibyte());
}
