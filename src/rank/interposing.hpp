#pragma once

#include <dlfcn.h>

#include <atomic>

namespace tutti::rank {

// The definition that the program would have used, of a function that this library defines too.
template <auto& ours>
auto* real(const char* name) {
  using Function = decltype(&ours);
  static constinit std::atomic<Function> found = nullptr;
  if (!found.load(std::memory_order_relaxed)) found = reinterpret_cast<Function>(dlsym(RTLD_NEXT, name));
  return found.load(std::memory_order_relaxed);
}

}  // namespace tutti::rank

#define TUTTI_REAL(function) tutti::rank::real<function>(#function)
