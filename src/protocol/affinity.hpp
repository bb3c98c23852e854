#pragma once

#include <sched.h>

#include "support/units.hpp"

// Which of this machine's cores a process runs on. It is only a matter of speed, so failures are ignored.
namespace tutti::protocol {

// Calls `visit(index, core)` for each that this process may use.
void for_each_usable_core(const auto& visit) {
  cpu_set_t usable{};
  sched_getaffinity(0, sizeof usable, &usable);
  for (int core = 0, index = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(to_size(core), &usable)) visit(index++, core);
  }
}

inline void keep_to_core(pid_t process, int core) {
  cpu_set_t cores{};
  CPU_SET(to_size(core), &cores);
  sched_setaffinity(process, sizeof cores, &cores);
}

// There must be a core for each.
inline void keep_to_share_of_cores(Rank rank, Rank ranks) {
  int count = 0;
  for_each_usable_core([&](int /*index*/, int /*core*/) { ++count; });
  cpu_set_t cores{};
  for_each_usable_core([&](int index, int core) {
    if (index * ranks / count == rank) CPU_SET(to_size(core), &cores);
  });
  sched_setaffinity(0, sizeof cores, &cores);
}

}  // namespace tutti::protocol
