#pragma once

#include <sys/mman.h>

#include <cstdlib>

#include "support/units.hpp"

// All inline, since the library inside a rank does not link this folder.
namespace tutti::inline support {

inline constexpr Bytes huge_page = 2 * MiB;

// Has the main thread's next `room` bytes of fresh memory come from huge pages, where the C library's malloc and the
// kernel allow it. That saves 511 of 512 page faults. Call it once, with at most 28 MiB.
inline void allocate_from_huge_pages(Bytes room) {
  constexpr std::size_t for_headers = 8 * KiB;
  const std::size_t length = to_size(room + huge_page) + for_headers;
  // Once it has freed so long a block, malloc takes shorter ones from the heap, and keeps them there.
  static void* volatile block = nullptr;
  block = std::malloc(length + MiB);
  std::free(block);

  // This one extends the heap. Its part before the first huge page stays taken, and the rest goes back to malloc.
  block = std::malloc(length);
  if (block == nullptr) return;
  const std::size_t gap = -(reinterpret_cast<std::uintptr_t>(block) + for_headers) % to_size(huge_page) + for_headers;
  madvise(static_cast<char*>(block) + gap, to_size(room), MADV_HUGEPAGE);
  if (void* shorter = std::realloc(block, gap - for_headers / 2)) block = shorter;
}

}  // namespace tutti::inline support
