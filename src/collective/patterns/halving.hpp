#pragma once

#include "collective/frame_pool.hpp"
#include "collective/patterns/fold.hpp"

namespace tutti::inline collective {

// One round of recursive halving: two ranks that hold the same part of a vector split it between them.
struct Split {
  Rank partner;
  Span kept;
  Span given;
};
using Halving = FrameVector<Split>;

// `number` with its bits mirrored, among the numbers below a power of two.
inline Rank bit_reversed(Rank number, Rank power_of_two) {
  Rank reversed = 0;
  for (Rank bit = 1; bit < power_of_two; bit *= 2) reversed = 2 * reversed + ((number & bit) != 0 ? 1 : 0);
  return reversed;
}

// Each way of pairing a power of two of members says whom a member meets in a round, and with which piece it ends.

// Distances 1, 2, 4, ..., which combines neighbours first and so keeps the order of operands.
struct NearFirst {
  static Rank partner(Rank member, int round, Rank /*members*/) { return member ^ (1 << round); }
  static Rank piece(Rank member, Rank members) { return bit_reversed(member, members); }
};

// Distances ..., 4, 2, 1, which leaves each member its own piece.
struct FarFirst {
  static Rank partner(Rank member, int round, Rank members) { return member ^ (members >> (round + 1)); }
  static Rank piece(Rank member, Rank /*members*/) { return member; }
};

// Distances 1, -1, 3, -5, 11, ... round a ring: forward for even members, backward for odd ones.
struct Swing {
  static constexpr std::uint32_t odd_digits = 0xAAAAAAAA;  // those that count negatively in base -2

  static Rank partner(Rank member, int round, Rank members) {
    const std::uint32_t ones = (2U << round) - 1;
    const auto distance = static_cast<Rank>((ones ^ odd_digits) - odd_digits);
    return (member % 2 == 0 ? member + distance : member - distance) & (members - 1);
  }
  // Round r flips digits 0 ... r of the signed position in base -2, and so changes bit r of their Gray code and no
  // lower one. Numbering the pieces by that code makes every message one consecutive run.
  static Rank piece(Rank member, Rank members) {
    const auto position = static_cast<std::uint32_t>(member % 2 == 0 ? -member : member);
    const Rank digits = static_cast<Rank>((position + odd_digits) ^ odd_digits) & (members - 1);
    return bit_reversed(digits ^ (digits >> 1), members);
  }
};

// The pieces that come of cutting a vector in two again and again, an odd element going to the upper half.
struct RepeatedHalves {
  Count total;
  Rank pieces;

  Count start(Rank piece) const {
    if (piece == pieces) return total;
    Span part{0, total};
    for (Rank half = pieces / 2; half > 0; half /= 2) {
      const Count lower = part.count / 2;
      part = (piece & half) != 0 ? Span{part.start + lower, part.count - lower} : Span{part.start, lower};
    }
    return part.start;
  }
};

// The rounds of one of a fold's members. `pieces.start(i)` says where piece i begins.
template <typename Pairing, typename Pieces>
Halving halving(const Fold& fold, Rank member, const Pieces& pieces) {
  const Rank own = Pairing::piece(member, fold.members());
  Span held{pieces.start(0), pieces.start(fold.members()) - pieces.start(0)};
  Halving rounds;
  rounds.reserve(std::bit_width(to_size(fold.members())) - 1);
  for (Rank width = fold.members() / 2; width > 0; width /= 2) {
    const Rank partner = Pairing::partner(member, static_cast<int>(rounds.size()), fold.members());
    const Count middle = pieces.start((own | width) & -width);
    Split split{fold.rank(partner), {held.start, middle - held.start}, {middle, held.start + held.count - middle}};
    if ((own & width) != 0) std::swap(split.kept, split.given);
    held = rounds.emplace_back(split).kept;
  }
  return rounds;
}

}  // namespace tutti::inline collective
