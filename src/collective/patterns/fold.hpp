#pragma once

#include <bit>

#include "collective/slice.hpp"

namespace tutti::inline collective {

inline Rank power_of_two_within(Rank size) { return static_cast<Rank>(std::bit_floor(to_size(size))); }

// Brings `size` ranks down to a number of members that suits a pattern, at least half as many: the first ranks pair
// up, and one of each pair stands for both. Members keep the order of their ranks.
class Fold {
 public:
  enum Stays : Rank { even = 0, odd = 1 };

  Fold(Rank size, Rank members, Stays stays) : members_(members), pairs_(size - members), stays_(stays) {}
  explicit Fold(Rank size, Stays stays = odd) : Fold(size, power_of_two_within(size), stays) {}

  Rank members() const { return members_; }
  bool is_paired(Rank rank) const { return rank < 2 * pairs_; }
  bool sits_out(Rank rank) const { return is_paired(rank) && rank % 2 != stays_; }
  static Rank mate(Rank rank) { return rank ^ 1; }

  // The member that is, or stands for, a rank.
  Rank member(Rank rank) const { return is_paired(rank) ? rank / 2 : rank - pairs_; }
  Rank rank(Rank member) const { return member < pairs_ ? 2 * member + stays_ : member + pairs_; }
  // The lowest rank that a member stands for; past the last member, `size`.
  Rank first_rank(Rank member) const { return member + std::min(member, pairs_); }

 private:
  Rank members_;
  Rank pairs_;
  Stays stays_;
};

// One block per member: those of all the ranks that it stands for.
struct FoldedBlocks {
  Blocks blocks;
  Fold fold;

  Count start(Rank member) const { return blocks.start(fold.first_rank(member)); }
  Slice of(Slice whole, Rank first, Rank count = 1) const {
    return whole.part(start(first), start(first + count) - start(first));
  }
};

}  // namespace tutti::inline collective
