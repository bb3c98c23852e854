#include "rank/client/image.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "support/units.hpp"

namespace tutti::client {
namespace {

constexpr std::uintptr_t largest_shared = 4 * MiB;  // of a larger program, most never runs

struct Stretch {
  std::uintptr_t start = ~std::uintptr_t{0};
  std::uintptr_t end = 0;

  bool holds(std::uintptr_t address) const { return address >= start && address < end; }
};

// The segments before the first that is writable or stands apart.
Stretch code_and_constants(const dl_phdr_info& object) {
  const std::uintptr_t page = getauxval(AT_PAGESZ);
  Stretch stretch;
  for (const ElfW(Phdr) & segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    const std::uintptr_t start = (object.dlpi_addr + segment.p_vaddr) / page * page;
    if ((segment.p_flags & PF_W) != 0 || (stretch.end != 0 && start != stretch.end)) break;
    stretch.start = std::min(stretch.start, start);
    stretch.end = (object.dlpi_addr + segment.p_vaddr + segment.p_memsz + page - 1) / page * page;
  }
  return stretch;
}

// The kernel copies a mapping's page tables once it has a private page, so one byte is written over itself, the way a
// debugger sets a breakpoint. Equal rights make the segments one mapping.
void share(Stretch code, int own_memory) {
  constexpr int populate_for_reading = 22;  // MADV_POPULATE_READ
  auto* const start = reinterpret_cast<void*>(code.start);
  mprotect(start, code.end - code.start, PROT_READ | PROT_EXEC);
  if (pwrite(own_memory, start, 1, static_cast<off_t>(code.start)) == 1)
    madvise(start, code.end - code.start, populate_for_reading);
}

}  // namespace

void share_page_tables() {
  int own_memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* memory) {
    const Stretch code = code_and_constants(*object);
    const std::uintptr_t in_libc = reinterpret_cast<std::uintptr_t>(&getauxval);
    const std::uintptr_t in_tutti = reinterpret_cast<std::uintptr_t>(&share_page_tables);
    const bool is_used = std::ranges::any_of(std::array{in_libc, in_tutti, getauxval(AT_BASE), getauxval(AT_ENTRY)},
                                             [&](std::uintptr_t address) { return code.holds(address); });
    if (is_used && code.end - code.start <= largest_shared) share(code, *static_cast<int*>(memory));
    return 0;
  };
  if (own_memory < 0) return;
  dl_iterate_phdr(visit, &own_memory);
  close(own_memory);
}

}  // namespace tutti::client
