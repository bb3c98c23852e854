#include "world/payloads/arena.hpp"

#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <bit>
#include <cstring>

#include "support/parallel.hpp"
#include "support/quantity.hpp"
#include "world/failure.hpp"
#include "world/payloads/deferred_reduction.hpp"

namespace tutti::world {
namespace {

// Four classes to each doubling, so that at most a fifth of a chunk is wasted.
constexpr Bytes smallest_chunk = 64;
constexpr Bytes size_in_class(std::uint32_t size_class) {
  return (4 + size_class % 4) * (smallest_chunk / 4) << size_class / 4;
}

constexpr std::uint32_t class_for(Bytes size) {
  if (size <= smallest_chunk) return 0;
  const auto doublings = static_cast<std::uint32_t>(std::bit_width(to_size((size - 1) / smallest_chunk)) - 1);
  const Bytes quarter = (smallest_chunk / 4) << doublings;
  return 4 * doublings + static_cast<std::uint32_t>((size - 1) / quarter - 3);
}
static_assert(size_in_class(class_for(65)) == 80 && size_in_class(class_for(MiB)) == MiB);

constexpr Bytes page_bytes = 4 * KiB;
constexpr std::uint32_t first_class_of_whole_pages = class_for(4 * page_bytes);
// On AMD processors the kernel copies several times more slowly to just past the source's place within a page, and
// malloc's large blocks start 16 bytes into one.
constexpr Bytes start_within_page = 2 * KiB + 16;
constexpr Bytes most_idle_bytes = 1 * GiB;

rlim_t limit_on(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

}  // namespace

Bytes length_of(const Rope& rope) {
  Bytes length = 0;
  for (const Piece& piece : rope) length += piece.size();
  return length;
}

void copy_out(const Rope& rope, std::byte* to) {
  for (const Piece& piece : rope) {
    if (piece.is_blank()) {
      std::fill_n(to, piece.size(), std::byte{});
    } else if (const std::byte* bytes = DeferredReduction::bytes_of(piece, to); bytes != to) {
      std::copy_n(bytes, piece.size(), to);
    }
    to += piece.size();
  }
}

// Chunks keep their addresses for good, so there is room for many times the machine's memory.
PayloadArena::PayloadArena() {
  struct sysinfo machine {};
  sysinfo(&machine);
  const rlim_t memory = (machine.totalram + machine.totalswap) * machine.mem_unit;
  const rlim_t room = std::min(protocol::ArenaFiles().size() * memory, limit_on(RLIMIT_AS) / 2);
  const rlim_t files = std::clamp<rlim_t>(room / memory, 1, to_size(usable_cores()));
  while (files_.size() < files)
    files_.emplace_back("tutti-payloads", static_cast<Bytes>(std::min(room / files, limit_on(RLIMIT_FSIZE))));
}

PayloadArena::~PayloadArena() = default;

protocol::ArenaFiles PayloadArena::descriptors() const {
  protocol::ArenaFiles descriptors{};
  std::ranges::transform(files_, descriptors.begin(), &File::descriptor);
  return descriptors;
}

Piece PayloadArena::allocate(Bytes size) {
  if (size == 0) return {};
  if (size > files_.front().size())
    throw RunFailure(fmt::format("a payload of {} does not fit in memory", readable_bytes(size)));
  const std::uint32_t size_class = class_for(size);
  Piece::Chunk*& head = free_[size_class];
  if (head && head->resident) idle_ -= size_in_class(size_class);
  Piece::Chunk* chunk = head ? std::exchange(head, head->next_free) : carve(size_class);
  chunk->resident = true;
  return {chunk, size};
}

Piece::Chunk* PayloadArena::chunk_without_memory() {
  Piece::Chunk*& head = free_without_memory_;
  return head ? std::exchange(head, head->next_free) : &chunks_.emplace_back(Piece::Chunk{this});
}

Piece PayloadArena::copy_of(std::span<const std::byte> data) {
  Piece piece = allocate(std::ssize(data));
  std::ranges::copy(data, piece.data());
  return piece;
}

Piece PayloadArena::in_one_piece(const Rope& rope) {
  if (rope.size() == 1) return rope.front();
  if (std::ranges::all_of(rope, &Piece::is_blank)) return Piece::blank(length_of(rope));
  Piece piece = allocate(length_of(rope));
  copy_out(rope, piece.data());
  return piece;
}

Piece PayloadArena::with_data(const Piece& piece) {
  if (!piece.is_blank()) return piece;
  Piece zeros = allocate(piece.size());
  copy_out({piece}, zeros.data());
  return zeros;
}

Piece::Chunk* PayloadArena::carve(std::uint32_t size_class) {
  if (idle_ > most_idle_bytes && size_class >= first_class_of_whole_pages) discard_idle_chunks();
  const Bytes alignment = size_class >= first_class_of_whole_pages ? page_bytes : 16;
  const Bytes skew = alignment == page_bytes ? start_within_page : 0;
  // Ranks that are resumed together get their room in different files.
  if (size_class >= first_class_of_whole_pages) ++next_file_;
  for (std::size_t tried = 0; tried < files_.size(); ++tried, ++next_file_) {
    File& file = files_[next_file_ %= files_.size()];
    const Bytes start = (file.carved - skew + alignment - 1) / alignment * alignment + skew;
    if (start + size_in_class(size_class) > file.size()) continue;
    file.carved = start + size_in_class(size_class);
    return &chunks_.emplace_back(
        Piece::Chunk{this, file.data() + start, protocol::arena_offset(next_file_, start), size_class});
  }
  throw RunFailure("the messages in flight do not fit in memory");
}

void PayloadArena::recycle(Piece::Chunk* chunk) {
  if (chunk->deferred) {
    chunk->deferred.reset();
    chunk->next_free = std::exchange(free_without_memory_, chunk);
    return;
  }
  chunk->next_free = std::exchange(free_[chunk->size_class], chunk);
  idle_ += size_in_class(chunk->size_class);
}

// A program that has moved on to other sizes would otherwise keep the memory of the old ones.
void PayloadArena::discard_idle_chunks() {
  for (std::uint32_t size_class = first_class_of_whole_pages; size_class < free_.size(); ++size_class) {
    for (Piece::Chunk* chunk = free_[size_class]; chunk && chunk->resident; chunk = chunk->next_free) {
      files_[protocol::arena_file_of(chunk->offset)].discard(protocol::within_arena_file(chunk->offset),
                                                             size_in_class(size_class));
      chunk->resident = false;
      idle_ -= size_in_class(size_class);
    }
  }
}

}  // namespace tutti::world
