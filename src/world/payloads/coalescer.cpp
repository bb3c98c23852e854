#include "world/payloads/coalescer.hpp"

#include <algorithm>

namespace tutti::world {
namespace {

constexpr Bytes short_piece = 16 * KiB;
constexpr std::size_t most_pieces_seen = 1 << 16;
constexpr Bytes most_bytes_seen = 64 * MiB;

}  // namespace

Rope coalesce_short_pieces(const Rope& rope, PayloadArena& arena) {
  Rope coalesced;
  Rope run;
  const auto end_run = [&] {
    if (!run.empty()) coalesced.push_back(arena.in_one_piece(run));
    run.clear();
  };
  for (const Piece& piece : rope) {
    if (piece.size() >= short_piece) end_run();
    (piece.size() >= short_piece ? coalesced : run).push_back(piece);
  }
  end_run();
  return coalesced;
}

Rope Coalescer::coalesce(Rope rope) {
  if (rope.size() < 2) return rope;
  std::size_t hash = 0;
  for (const Piece& piece : rope) hash = 31 * hash + piece.hash();
  if (const auto known = seen_.find(hash); known != seen_.end() && known->second.rope == rope) {
    return known->second.coalesced;
  }
  if (pieces_seen_ > most_pieces_seen || bytes_seen_ > most_bytes_seen) {
    seen_.clear();
    pieces_seen_ = 0;
    bytes_seen_ = 0;
  }
  pieces_seen_ += rope.size();
  bytes_seen_ += length_of(rope);
  Rope coalesced = coalesce_short_pieces(rope, arena_);
  seen_[hash] = {std::move(rope), coalesced};
  return coalesced;
}

}  // namespace tutti::world
