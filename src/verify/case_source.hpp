#pragma once

#include <initializer_list>

#include "verify/case.hpp"

namespace tutti::inline verify {

// Draws awkward cases. The same seed gives the same ones.
class CaseSource {
 public:
  explicit CaseSource(std::uint64_t seed) : state_(seed << 24) {}

  Case draw(const Spec& spec, Rank ranks);
  Count below(Count bound) { return static_cast<Count>(mixed_bits(++state_) % to_size(bound)); }
  template <typename Item>
  const Item& one_of(const std::vector<Item>& items) {
    return items[to_size(below(std::ssize(items)))];
  }

 private:
  Count one_of(std::initializer_list<Count> items) { return items.begin()[below(std::ssize(items))]; }
  Spread draw_spread(Rank ranks);
  Count draw_count(const Case& call);

  std::uint64_t state_;
};

// The algorithm under each of its aliases, with each parameter and phase varied alone, and with some varied together.
std::vector<Spec> variants_of(const Algorithm& algorithm);

}  // namespace tutti::inline verify
