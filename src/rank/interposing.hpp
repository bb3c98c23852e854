#pragma once

#include <dlfcn.h>

#include <atomic>
#include <string_view>

namespace tutti::rank {

inline void* next_definition(const char* name) {
  // Before glibc 2.36, dlsym finds the oldest of a function's versions, whose condition variables are another type.
  void* const modern =
      std::string_view(name).starts_with("pthread_cond_") ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : nullptr;
  return modern != nullptr ? modern : dlsym(RTLD_NEXT, name);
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
