#include "verify/terms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <ranges>

namespace tutti::inline verify {

Term Terms::combine(Term left, Term right) {
  if (commutative_ && right < left) std::swap(left, right);
  if (left.is_range() && right.is_range() && left.last + 1 == right.first) return {left.first, right.last};
  const auto [entry, is_new] = numbers_.try_emplace(
      {std::bit_cast<std::uint64_t>(left), std::bit_cast<std::uint64_t>(right)}, static_cast<Rank>(products_.size()));
  if (is_new) products_.push_back({left, right});
  return {.last = entry->second};
}

bool Terms::equals(Term term, Term range) {
  if (term.is_range() || !term.is_set()) return term == range;
  Term& known_equal = products_[to_size(term.last)].known_equal;
  if (known_equal != range && std::ranges::equal(operands(term), std::views::iota(range.first, range.last + 1))) {
    known_equal = range;
  }
  return known_equal == range;
}

std::vector<Rank> Terms::operands(Term term) const {
  std::vector<Rank> ranks;
  for (std::vector<Term> rest{term}; !rest.empty() && ranks.size() <= 4 * to_size(ranks_);) {
    const Term next = rest.back();
    rest.pop_back();
    if (next.is_range()) {
      for (Rank rank = next.first; rank <= next.last; ++rank) ranks.push_back(rank);
    } else {
      rest.push_back(products_[to_size(next.last)].right);
      rest.push_back(products_[to_size(next.last)].left);
    }
  }
  if (commutative_) std::ranges::sort(ranks);
  return ranks;
}

std::string describe_ranks(const std::vector<Rank>& ranks) {
  constexpr std::size_t longest = 100;
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::size_t first = 0, end = 1; first < ranks.size(); first = end++) {
    if (text.size() > longest) return text + ", ...";
    while (end < ranks.size() && ranks[end] == ranks[end - 1] + 1) ++end;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    if (end - first > 1) text += fmt::format("-{}", ranks[end - 1]);
  }
  return text;
}

}  // namespace tutti::inline verify
