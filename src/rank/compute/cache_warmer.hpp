#pragma once

#include <unistd.h>

#include "support/units.hpp"

namespace tutti::compute {

// On a core of its own a rank would find its data in the caches after a wait. Here other ranks have pushed it out,
// which can triple a short burst. So what is cheap to find and to fetch is fetched before the stopwatch starts.
class CacheWarmer {
 public:
  // Before the program's first malloc.
  static void note_start_of_heap() { heap_start_ = static_cast<const char*>(sbrk(0)); }

  static bool can_warm_heap() { return heap_start_ != nullptr && heap_bytes() <= 384 * KiB; }

  // `code` is where the program goes on, or null.
  static void warm(const void* code, bool with_heap) {
    if (with_heap && can_warm_heap()) fetch(heap_start_, heap_bytes());
    fetch(__builtin_frame_address(0), 2 * KiB);
    if (code != nullptr) fetch(static_cast<const char*>(code) - 2 * KiB, 4 * KiB);
  }

 private:
  static Bytes heap_bytes() { return static_cast<const char*>(sbrk(0)) - heap_start_; }
  static void fetch(const void* start, Bytes bytes) {
    for (Bytes at = 0; at < bytes; at += 64) __builtin_prefetch(static_cast<const char*>(start) + at, 0, 2);
  }

  static inline constinit const char* heap_start_ = nullptr;
};

}  // namespace tutti::compute
