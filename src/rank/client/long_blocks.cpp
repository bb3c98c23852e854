// Filling a fresh buffer costs a rank a fault for every page, which is most of a short run with long messages. So once
// a rank asks for a long block, the next few MiB of its heap get huge pages. Any other rank pays nothing, and the
// blocks still come from whichever malloc the program has.

#include <sys/single_threaded.h>

#include <utility>

#include "rank/client/interposing.hpp"
#include "rank/client/launch.hpp"
#include "support/huge_pages.hpp"

namespace tutti::client {
namespace {

// Any other malloc may be in the middle of a call, or count blocks, and would not lay them out as expected.
bool uses_plain_malloc() {
  Dl_info first{};
  Dl_info own{};
  return dladdr(dlsym(RTLD_DEFAULT, "malloc"), &first) != 0 && dladdr(&launch(), &own) != 0 &&
         first.dli_fbase == own.dli_fbase && dlsym(RTLD_NEXT, "malloc") == dlsym(RTLD_NEXT, "__libc_malloc");
}

void prepare_for_block(std::size_t bytes) {
  constexpr Bytes room = 2 * huge_page;
  constexpr Bytes shortest = 3 * huge_page / 8;  // buffers mostly come in pairs
  static constinit bool is_prepared = false;
  if (bytes < shortest || bytes > room || !__libc_single_threaded) return;
  if (launch().header && launch().header->memory_abounds && !std::exchange(is_prepared, true) && uses_plain_malloc())
    allocate_from_huge_pages(room);
}

}  // namespace
}  // namespace tutti::client

#pragma GCC visibility push(default)
extern "C" {

void* malloc(std::size_t bytes) noexcept {
  tutti::client::prepare_for_block(bytes);
  return TUTTI_REAL(malloc)(bytes);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  tutti::client::prepare_for_block(count * size);
  return TUTTI_REAL(calloc)(count, size);
}
}
#pragma GCC visibility pop
