#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

#include "support/units.hpp"

namespace tutti::protocol {

// A view of a bit for each rank, which several processes change at once.
class RankSet {
 public:
  using Word = std::atomic<std::uint64_t>;
  static constexpr std::size_t bytes_for(Rank ranks) { return to_size(ranks / word_bits + 1) * sizeof(Word); }

  constexpr explicit RankSet(Word* words = nullptr) : words_(words) {}

  void insert(Rank rank) const { words_[rank / word_bits] |= bit_of(rank); }
  void erase(Rank rank) const { words_[rank / word_bits] &= ~bit_of(rank); }

  // `end` if there is none.
  Rank first_within(Rank from, Rank end) const {
    for (; from < end; from += word_bits - from % word_bits) {
      if (const std::uint64_t bits = words_[from / word_bits] >> from % word_bits)
        return std::min(end, from + std::countr_zero(bits));
    }
    return end;
  }

 private:
  static constexpr Rank word_bits = 64;
  static std::uint64_t bit_of(Rank rank) { return std::uint64_t{1} << rank % word_bits; }

  Word* words_;
};

}  // namespace tutti::protocol
