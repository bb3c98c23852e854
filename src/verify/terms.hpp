#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "support/units.hpp"

namespace tutti::inline verify {

// Whose inputs a value is made of. Nearly all are ranks first ... last combined in order, which need no storage.
// The rest are numbered by Terms.
struct Term {
  Rank first = -1;
  Rank last = -1;

  static Term of(Rank rank) { return {rank, rank}; }
  bool is_set() const { return last >= 0; }
  bool is_range() const { return first >= 0; }
  auto operator<=>(const Term&) const = default;
};

// Combines terms under one associative operation. Equal expressions get equal terms.
class Terms {
 public:
  Terms(Rank ranks, bool commutative) : ranks_(ranks), commutative_(commutative) {}

  Term combine(Term left, Term right);
  // Whether the term has the value of a range.
  bool equals(Term term, Term range);
  // The contributing ranks from left to right, or sorted if order is immaterial. It stops once some must be repeats.
  std::vector<Rank> operands(Term term) const;

 private:
  struct Product {
    Term left;
    Term right;
    Term known_equal;
  };

  Rank ranks_;
  bool commutative_;
  std::vector<Product> products_;
  absl::flat_hash_map<std::pair<std::uint64_t, std::uint64_t>, Rank> numbers_;
};

// "rank 3" or "ranks 0-2, 5, 4".
std::string describe_ranks(const std::vector<Rank>& ranks);

}  // namespace tutti::inline verify
