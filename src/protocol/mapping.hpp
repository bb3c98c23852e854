#pragma once

#include <sys/mman.h>

#include <cstddef>

#include "support/huge_pages.hpp"

namespace tutti::protocol {

// Maps the start of a file where its huge pages can be mapped whole. Null if that fails.
inline std::byte* map_for_huge_pages(int file, Bytes size) {
  void* const room = mmap(nullptr, to_size(size + huge_page), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return nullptr;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(room) % to_size(huge_page);
  std::byte* const start = static_cast<std::byte*>(room) + skipped;
  munmap(room, skipped);
  munmap(start + size, to_size(huge_page) - skipped);
  if (mmap(start, to_size(size), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED) return nullptr;
  madvise(start, to_size(size), MADV_DONTDUMP);
  return start;
}

}  // namespace tutti::protocol
