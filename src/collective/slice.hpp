#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "support/units.hpp"

namespace tutti::inline collective {

// Scratch buffers are numbered upward from first_scratch, in the order in which one rank's call asks for them.
enum class Buffer : std::int32_t { input, output, first_scratch };

// Consecutive elements of a vector, whichever buffer holds it.
struct Span {
  Count start = 0;
  Count count = 0;

  bool operator==(const Span&) const = default;
};

// Consecutive elements of one of a rank's buffers.
struct Slice {
  Buffer buffer = Buffer::input;
  Count offset = 0;
  Count count = 0;

  Count end() const { return offset + count; }
  bool empty() const { return count == 0; }
  Slice part(Count start, Count length) const { return {buffer, offset + start, length}; }
  Slice part(Span span) const { return part(span.start, span.count); }
  Slice first(Count length) const { return part(0, length); }
  Slice from(Count start) const { return part(start, count - start); }
  bool overlaps(Slice other) const {
    return buffer == other.buffer && !empty() && !other.empty() && offset < other.end() && other.offset < end();
  }
  bool operator==(const Slice&) const = default;
};

// How a buffer is cut into one block per rank. Blocks lie in rank order with no gaps: executors pack anything else.
struct Blocks {
  static constexpr Rank endless = std::numeric_limits<Rank>::max();

  Count unit = 0;                 // block i starts at element unit * starts[i],
  const Count* starts = nullptr;  // or at unit * i without a table. The table has an entry past the last block.
  // Only for a vector that is cut into pieces:
  Count total = 0;
  Rank pieces = endless;
  Rank longer = 0;  // this many at the front have one more element

  static Blocks equal(Count count) { return {count, nullptr}; }
  static Blocks starting_at(const Count* starts) { return {1, starts}; }
  // Pieces that differ by one element at most, the longer ones first.
  static Blocks even(Count total, Rank pieces) {
    return {total / pieces, nullptr, total, pieces, static_cast<Rank>(total % pieces)};
  }
  // Equal pieces, with the remainder added to the last.
  static Blocks rounded_down(Count total, Rank pieces) { return {total / pieces, nullptr, total, pieces}; }
  // Equal pieces for as long as the vector lasts.
  static Blocks rounded_up(Count total, Rank pieces) { return {(total + pieces - 1) / pieces, nullptr, total, pieces}; }

  Count start(Rank block) const {
    if (pieces == endless) return unit * (starts ? starts[block] : block);
    return block == pieces ? total : std::min(total, unit * block + std::min(block, longer));
  }
  Count count(Rank block) const { return start(block + 1) - start(block); }
  // Blocks first ... first + blocks - 1.
  Span span(Rank first, Rank blocks = 1) const { return {start(first), start(first + blocks) - start(first)}; }
  Slice of(Slice whole, Rank first, Rank blocks = 1) const { return whole.part(span(first, blocks)); }

  // Whether every block is known to hold `unit` elements, without looking at any.
  bool is_regular() const { return starts == nullptr && (pieces == endless || unit * pieces == total); }
  // The counts of the shortest and the longest of the first `blocks`.
  std::pair<Count, Count> extremes(Rank blocks) const {
    std::pair<Count, Count> found = std::minmax({count(0), count(blocks - 1)});
    for (Rank block = 1; starts != nullptr && block < blocks; ++block) {
      found = {std::min(found.first, count(block)), std::max(found.second, count(block))};
    }
    return found;
  }
  Count longest(Rank blocks) const { return extremes(blocks).second; }
};

}  // namespace tutti::inline collective
