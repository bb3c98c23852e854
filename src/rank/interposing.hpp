#pragma once

#include <dlfcn.h>

#include <atomic>
#include <string_view>

namespace tutti::rank {

inline void* next_definition(const char* name) {
  // Before glibc 2.36, dlsym gives the oldest version, whose condition variables have another layout.
  void* const current =
      std::string_view(name) == "pthread_cond_timedwait" ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : nullptr;
  return current != nullptr ? current : dlsym(RTLD_NEXT, name);
}

// The definition that the program would have used, of a function that this library defines too.
template <auto& ours>
auto* real(const char* name) {
  using Function = decltype(&ours);
  static constinit std::atomic<Function> found = nullptr;
  if (!found.load(std::memory_order_relaxed)) found = reinterpret_cast<Function>(next_definition(name));
  return found.load(std::memory_order_relaxed);
}

}  // namespace tutti::rank

#define TUTTI_REAL(function) tutti::rank::real<function>(#function)
