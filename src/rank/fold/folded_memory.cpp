#include "rank/fold/folded_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>

namespace tutti::fold {
namespace {

// The kernel allows a process some 65,000 mappings, so a very large allocation folds onto a longer block.
constexpr Bytes usual_most_mappings = 1024;
constexpr Bytes longest_grown_block = 64 * MiB;
constexpr Bytes largest_allocation = Bytes{1} << 46;

Bytes page_size() { return getpagesize(); }
Bytes rounded_up(Bytes bytes, Bytes unit) { return (bytes + unit - 1) / unit * unit; }

struct Allocation {
  Bytes size;
  Bytes counted;  // in the totals
};

struct Registry {
  std::map<const std::byte*, Allocation> allocations;
  std::map<const std::byte*, const std::byte*> starts;  // of the folded stretches, by their ends
  Bytes counted = 0;
  Bytes most_counted = 0;
  int own_file = -1;
  std::span<std::byte> own_block;
  std::span<std::byte> scratch;
  std::size_t buffers = 0;
  Bytes zeroing_debt = 0;  // what has been zeroed, less an allowance for each buffer since
};

// Recursive, because the maps call free(), which asks whether their nodes are folded.
constinit std::recursive_mutex registry_mutex;
// Null until something is folded, and never destroyed.
constinit std::atomic<Registry*> registry = nullptr;

std::byte* map_shared(void* at, Bytes bytes, int file, Bytes offset) {
  void* const memory =
      mmap(at, to_size(bytes), PROT_READ | PROT_WRITE, MAP_SHARED | (at ? MAP_FIXED : 0), file, offset);
  return memory == MAP_FAILED ? nullptr : static_cast<std::byte*>(memory);
}

bool grow_own_block(Registry& state, Bytes bytes) {
  if (bytes <= std::ssize(state.own_block)) return true;
  if (state.own_file < 0) state.own_file = memfd_create("tutti-folded", MFD_CLOEXEC);
  if (ftruncate(state.own_file, bytes) != 0) return false;
  std::byte* const memory = map_shared(nullptr, bytes, state.own_file, 0);
  if (!memory) return false;
  if (!state.own_block.empty()) munmap(state.own_block.data(), state.own_block.size());
  state.own_block = {memory, to_size(bytes)};
  return true;
}

std::byte* reserve(Bytes length, Bytes alignment) {
  const Bytes spare = std::max(alignment, page_size()) - page_size();
  void* const memory =
      mmap(nullptr, to_size(length + spare), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<Bytes>(memory);
  const Bytes before = rounded_up(address, alignment) - address;
  std::byte* const start = static_cast<std::byte*>(memory) + before;
  if (before > 0) munmap(memory, to_size(before));
  if (spare > before) munmap(start + length, to_size(spare - before));
  return start;
}

bool lay_out(Registry& state, std::byte* start, Bytes length, const Request& request) {
  const auto needed = static_cast<Bytes>(std::bit_ceil(to_size(length / usual_most_mappings)));
  const Bytes period =
      std::min(length, std::max(rounded_up(request.block_bytes, page_size()), std::min(needed, longest_grown_block)));
  const bool is_shared = request.shared_file >= 0;
  const Bytes base = is_shared ? protocol::shared_block_offset : 0;
  if (is_shared ? fallocate(request.shared_file, 0, base, period) != 0 : !grow_own_block(state, period)) return false;

  Bytes at = 0;
  const auto leave_ordinary_until = [&](Bytes end) {
    const Bytes from = std::exchange(at, end);
    return from == end || mprotect(start + from, to_size(end - from), PROT_READ | PROT_WRITE) == 0;
  };
  for (const Range& range : request.folded) {
    const Bytes first = rounded_up(range.start, page_size());
    const Bytes end = range.end == request.size ? length : range.end / page_size() * page_size();
    if (first >= end) continue;
    if (!leave_ordinary_until(first)) return false;
    for (Bytes bytes = 0; at < end; at += bytes) {
      bytes = std::min(end - at, period - at % period);
      if (!map_shared(start + at, bytes, is_shared ? request.shared_file : state.own_file, base + at % period))
        return false;
    }
    madvise(start + first, to_size(end - first), MADV_DONTDUMP);
  }
  return leave_ordinary_until(length);
}

void add_to_totals(Registry& state, protocol::FoldingTotals& totals, Bytes bytes) {
  state.counted += bytes;
  ++totals.allocations;
  totals.bytes += std::max<Bytes>(0, state.counted - state.most_counted);
  state.most_counted = std::max(state.most_counted, state.counted);
}

// By a few words, which differ with the `round`.
bool looks_written(std::span<const std::byte> block, std::size_t round) {
  constexpr std::size_t probes = 8;
  const std::size_t stride = block.size() / probes;
  for (std::size_t at = round * 4104 % stride; at < block.size(); at += stride) {
    std::uint64_t word = 0;
    std::memcpy(&word, &block[at], sizeof word);
    if (word != 0) return true;
  }
  return false;
}

}  // namespace

void* allocate(const Request& request) {
  if (request.size <= 0 || request.size > largest_allocation || request.alignment > largest_allocation)
    return errno = ENOMEM, nullptr;
  const std::scoped_lock lock(registry_mutex);
  if (!registry) registry = new Registry;
  Registry& state = *registry;
  const Bytes length = rounded_up(request.size, page_size());
  std::byte* const start = reserve(length, request.alignment);
  if (!start) return nullptr;
  if (!lay_out(state, start, length, request)) {
    munmap(start, to_size(length));
    return errno = ENOMEM, nullptr;
  }
  Bytes folded = 0;
  for (const Range& range : request.folded) {
    state.starts.emplace(start + range.end, start + range.start);
    folded += range.end - range.start;
  }
  state.allocations.emplace(start, Allocation{request.size, request.totals ? folded : 0});
  if (request.totals) add_to_totals(state, *request.totals, folded);
  return start;
}

bool release(void* allocation) {
  if (size_of_allocation(allocation) == 0) return false;
  const std::scoped_lock lock(registry_mutex);
  Registry& state = *registry;
  const auto* const start = static_cast<const std::byte*>(allocation);
  const auto [size, counted] = state.allocations.extract(start).mapped();
  state.starts.erase(state.starts.upper_bound(start), state.starts.upper_bound(start + size));
  state.counted -= counted;
  munmap(allocation, to_size(size));
  return true;
}

Bytes size_of_allocation(const void* allocation) {
  const Registry* const state = registry;
  if (!state) return 0;
  const std::scoped_lock lock(registry_mutex);
  const auto found = state->allocations.find(static_cast<const std::byte*>(allocation));
  return found == state->allocations.end() ? 0 : found->second.size;
}

std::span<const std::byte> first_folded(std::span<const std::byte> bytes) {
  const Registry* const state = registry;
  if (!state) return bytes.last(0);
  const std::scoped_lock lock(registry_mutex);
  const std::byte* const end = bytes.data() + bytes.size();
  const auto next = state->starts.upper_bound(bytes.data());
  if (next == state->starts.end() || next->second >= end) return bytes.last(0);
  return {std::max(bytes.data(), next->second), std::min(end, next->first)};
}

bool is_all_folded(std::span<const std::byte> bytes) {
  return !bytes.empty() && first_folded(bytes).size() == bytes.size();
}

std::span<std::byte> scratch(Bytes bytes) {
  const std::scoped_lock lock(registry_mutex);
  if (!registry || std::ssize(registry.load()->scratch) < bytes) {
    const Range all{0, static_cast<Bytes>(std::bit_ceil(to_size(bytes)))};
    void* const memory = allocate({.size = all.end, .folded = {&all, 1}});
    if (!memory) return {};
    registry.load()->scratch = {static_cast<std::byte*>(memory), to_size(all.end)};
  }
  return registry.load()->scratch.first(to_size(bytes));
}

void zero_own_block() {
  const std::scoped_lock lock(registry_mutex);
  if (const Registry* const state = registry) std::ranges::fill(state->own_block, std::byte{});
}

void keep_values_finite() {
  // A program that always writes anew must not pay for a whole block with each message.
  constexpr Bytes allowance = 4 * KiB;
  constexpr Bytes most_blocks_owed = 32;
  Registry* const state = registry;
  if (!state) return;
  const std::scoped_lock lock(registry_mutex);
  const Bytes block_bytes = std::ssize(state->own_block);
  state->zeroing_debt = std::max<Bytes>(0, state->zeroing_debt - allowance);
  if (state->zeroing_debt >= most_blocks_owed * block_bytes || !looks_written(state->own_block, ++state->buffers))
    return;
  state->zeroing_debt += block_bytes;
  zero_own_block();
}

}  // namespace tutti::fold
