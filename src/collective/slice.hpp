#pragma once

#include "support/units.hpp"

namespace tutti {

// Scratch buffers are numbered upward from first_scratch, in the order in which one rank's call asks for them.
enum class Buffer : std::int32_t { input, output, first_scratch };

// Consecutive elements of one of a rank's buffers.
struct Slice {
  Buffer buffer = Buffer::input;
  Count offset = 0;
  Count count = 0;

  Count end() const { return offset + count; }
  bool empty() const { return count == 0; }
  Slice part(Count start, Count length) const { return {buffer, offset + start, length}; }
  Slice first(Count length) const { return part(0, length); }
  Slice from(Count start) const { return part(start, count - start); }
  bool overlaps(Slice other) const {
    return buffer == other.buffer && !empty() && !other.empty() && offset < other.end() && other.offset < end();
  }
  bool operator==(const Slice&) const = default;
};

// How a buffer is cut into one block per rank. Blocks lie in rank order with no gaps: executors pack anything else.
struct Blocks {
  Count unit = 0;                 // block i starts at element unit * starts[i],
  const Count* starts = nullptr;  // or at unit * i without a table. The table has an entry past the last block.

  static Blocks equal(Count count) { return {count, nullptr}; }
  static Blocks starting_at(const Count* starts) { return {1, starts}; }

  Count start(Rank block) const { return unit * (starts ? starts[block] : block); }
  Count count(Rank block) const { return start(block + 1) - start(block); }
  // Blocks first ... first + blocks - 1 of `whole`.
  Slice of(Slice whole, Rank first, Rank blocks = 1) const {
    return whole.part(start(first), start(first + blocks) - start(first));
  }
};

}  // namespace tutti
