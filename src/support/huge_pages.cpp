#include "support/huge_pages.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>

#include "support/units.hpp"

namespace tutti {

void allocate_from_huge_pages() {
  constexpr std::size_t huge_page = 2 * MiB;
  constexpr std::size_t room = 28 * MiB;
  // These are the limits at which glibc arrives by itself, once it has freed a large block.
  mallopt(M_MMAP_THRESHOLD, 32 * MiB);
  mallopt(M_TRIM_THRESHOLD, 64 * MiB);

  // The block extends the heap. Its part before the first huge page stays taken, and the rest goes back to malloc.
  static void* block = std::malloc(huge_page + room);
  if (block == nullptr) return;
  const std::size_t gap = huge_page - reinterpret_cast<std::uintptr_t>(block) % huge_page;
  madvise(static_cast<char*>(block) + gap, room, MADV_HUGEPAGE);
  if (void* shorter = std::realloc(block, gap)) block = shorter;
}

}  // namespace tutti
