#include "world/windows/exposed_memory.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "world/failure.hpp"

namespace tutti::world {

void ExposedMemory::detach(Bytes address) {
  if (const auto region = regions_.find(address); region != regions_.end()) regions_.erase(region);
}

// Regions may touch or overlap.
bool ExposedMemory::is_attached(Bytes first, Bytes end) const {
  while (first < end) {
    const auto region = std::find_if(std::make_reverse_iterator(regions_.upper_bound(first)), regions_.rend(),
                                     [first](const auto& below) { return first - below.first < below.second; });
    if (region == regions_.rend()) return false;
    first = region->first + region->second;
  }
  return true;
}

bool ExposedMemory::covers(Bytes offset, Runs runs) const {
  return std::ranges::all_of(runs, [&](const protocol::Run& run) {
    Bytes first = 0;
    Bytes end = 0;
    return !__builtin_add_overflow(offset, run.offset, &first) && !__builtin_add_overflow(first, base_, &first) &&
           !__builtin_add_overflow(first, run.length, &end) && is_attached(first, end);
  });
}

bool ExposedMemory::copy(auto read_or_write, Bytes offset, Runs runs, std::span<std::byte> packed) const {
  constexpr Bytes most_at_once = 1024 * MiB;  // the kernel stops short of 2 GiB
  std::array<iovec, IOV_MAX> theirs;
  for (Bytes done_of_run = 0; !packed.empty();) {
    const Bytes room = std::min(std::ssize(packed), most_at_once);
    Bytes bytes = 0;
    std::size_t count = 0;
    while (count < theirs.size() && bytes < room) {
      const protocol::Run& run = runs.front();
      const Bytes length = std::min(run.length - done_of_run, room - bytes);
      theirs[count++] = {reinterpret_cast<void*>(offset + run.offset + base_ + done_of_run), to_size(length)};
      bytes += length;
      done_of_run += length;
      if (done_of_run < run.length) continue;
      done_of_run = 0;
      runs = runs.subspan(1);
    }
    const iovec ours{packed.data(), to_size(bytes)};
    const ssize_t moved = read_or_write(pid_, &ours, 1, theirs.data(), count, 0);
    if (moved < 0 && errno == ESRCH) return true;  // the process has died, which is what will be reported
    if (moved < 0 && errno != EFAULT) {
      throw RunFailure(
          fmt::format("one-sided calls need process_vm_readv and process_vm_writev on the ranks, which this system "
                      "refuses ({}): see docs/one-sided.md",
                      std::strerror(errno)));
    }
    if (moved != bytes) return false;
    packed = packed.subspan(to_size(bytes));
  }
  return true;
}

bool ExposedMemory::read(Bytes offset, Runs runs, std::span<std::byte> packed) const {
  return copy(process_vm_readv, offset, runs, packed);
}

bool ExposedMemory::write(Bytes offset, Runs runs, std::span<std::byte> packed) const {
  return copy(process_vm_writev, offset, runs, packed);
}

}  // namespace tutti::world
