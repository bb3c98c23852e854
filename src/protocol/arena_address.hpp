#pragma once

#include <array>

#include "support/units.hpp"

// Long payloads lie in the arena. It is made of several files, because the kernel lets only one process at a time write
// to each. An offset in the arena has the number of its file in the high bits.
namespace tutti::protocol {

using ArenaFiles = std::array<int, 16>;  // descriptors
inline constexpr Bytes largest_arena_file = Bytes{1} << 48;

constexpr Bytes arena_offset(std::size_t file, Bytes within) {
  return static_cast<Bytes>(file) * largest_arena_file + within;
}
constexpr std::size_t arena_file_of(Bytes offset) { return to_size(offset / largest_arena_file); }
constexpr Bytes within_arena_file(Bytes offset) { return offset % largest_arena_file; }

}  // namespace tutti::protocol
