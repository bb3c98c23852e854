#include "support/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "support/units.hpp"

namespace tutti::inline support {

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) {
  if (count == 1) return work(0);  // a thread would be much of the cost of a small job
  std::atomic<std::size_t> next = 0;
  const auto take_work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> workers(std::min(count, to_size(usable_cores())));
  // One that cannot have a thread runs in this one.
  for (auto& worker : workers) worker = std::async(std::launch::async | std::launch::deferred, take_work);
  for (auto& worker : workers) worker.get();
}

}  // namespace tutti::inline support
