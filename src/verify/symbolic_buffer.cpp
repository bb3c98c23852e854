#include "verify/symbolic_buffer.hpp"

#include <algorithm>

namespace tutti::inline verify {

SymbolicBuffer::SymbolicBuffer(Count size) {
  pieces_.reserve(4);
  if (size > 0) pieces_.push_back({.start = 0});
  pieces_.push_back({.start = size});
}

SymbolicBuffer::Condition SymbolicBuffer::condition(Count offset, Count count) const {
  Condition condition;
  for (std::size_t i = piece_at(offset); pieces_[i].start < offset + count; ++i) {
    condition.has_unset |= !pieces_[i].term.is_set();
    condition.is_sending |= pieces_[i].claims > 0;
    condition.is_receiving |= pieces_[i].claims == receiving;
  }
  return condition;
}

void SymbolicBuffer::read(Count offset, Count count, std::vector<Run>& runs) const {
  runs.clear();
  const Count end = offset + count;
  for (std::size_t i = piece_at(offset); offset < end; ++i) {
    const Count stop = std::min(end, pieces_[i + 1].start);
    runs.push_back({pieces_[i].term, offset + pieces_[i].shift, stop - offset});
    offset = stop;
  }
}

void SymbolicBuffer::write(Count offset, std::span<const Run> runs, Claims claims) {
  Count stop = offset;
  for (const Run& run : runs) stop += run.count;
  const std::size_t first = split_at(offset);
  const std::size_t old_pieces = split_at(stop) - first;
  const auto at = pieces_.begin() + static_cast<std::ptrdiff_t>(first);
  if (old_pieces < runs.size()) {
    pieces_.insert(at, runs.size() - old_pieces, {});
  } else {
    pieces_.erase(at, at + static_cast<std::ptrdiff_t>(old_pieces - runs.size()));
  }
  std::size_t next = first;
  for (const Run& run : runs) {
    pieces_[next++] = {offset, run.term, run.element - offset, claims};
    offset += run.count;
  }
  join(first, next);
}

void SymbolicBuffer::add_claims(Count offset, Count count, Claims change) {
  const std::size_t first = split_at(offset);
  const std::size_t end = split_at(offset + count);
  for (std::size_t i = first; i < end; ++i) pieces_[i].claims += change;
  join(first, end);
}

std::size_t SymbolicBuffer::piece_at(Count position) const {
  const auto starts_after = [](Count at, const Piece& piece) { return at < piece.start; };
  return to_size(std::upper_bound(pieces_.begin(), pieces_.end(), position, starts_after) - pieces_.begin() - 1);
}

// Returns the piece that now starts there.
std::size_t SymbolicBuffer::split_at(Count position) {
  const std::size_t index = piece_at(position);
  if (pieces_[index].start == position) return index;
  Piece tail = pieces_[index];
  tail.start = position;
  pieces_.insert(pieces_.begin() + static_cast<std::ptrdiff_t>(index + 1), tail);
  return index + 1;
}

// Merges each of pieces first ... end into the one before it, if it only continues that.
void SymbolicBuffer::join(std::size_t first, std::size_t end) {
  const auto continues = [](const Piece& a, const Piece& b) {
    return a.term == b.term && a.shift == b.shift && a.claims == b.claims;
  };
  const auto from = pieces_.begin() + static_cast<std::ptrdiff_t>(first > 0 ? first - 1 : 0);
  const auto to = pieces_.begin() + static_cast<std::ptrdiff_t>(std::min(end + 1, pieces_.size() - 1));
  pieces_.erase(std::unique(from, to, continues), to);
}

}  // namespace tutti::inline verify
