#pragma once

#include <cstddef>
#include <functional>

namespace tutti::inline support {

// The cores that this process may run on.
int usable_cores();

// Calls work(0) ... work(count - 1) on all cores, starting them in order. The first exception stops the rest and is
// rethrown.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace tutti::inline support
