#pragma once

#include <span>
#include <vector>

#include "verify/terms.hpp"

namespace tutti::inline verify {

// Consecutive values: elements `element` ... `element + count - 1` of the inputs of the term's ranks, combined.
struct Run {
  Term term;
  Count element = 0;
  Count count = 0;

  Run from(Count start) const { return {term, element + start, count - start}; }
};

// A buffer's contents as intervals, so that its cost does not depend on its length. Callers check the bounds.
class SymbolicBuffer {
 public:
  // How many sends are reading an element, or `receiving`.
  using Claims = std::int32_t;
  static constexpr Claims receiving = -1;

  struct Condition {
    bool has_unset = false;
    bool is_sending = false;
    bool is_receiving = false;
  };

  explicit SymbolicBuffer(Count size);

  Count size() const { return pieces_.back().start; }
  Condition condition(Count offset, Count count) const;
  void read(Count offset, Count count, std::vector<Run>& runs) const;
  void write(Count offset, std::span<const Run> runs, Claims claims = 0);
  void add_claims(Count offset, Count count, Claims change);

 private:
  // It lasts until the next one starts.
  struct Piece {
    Count start = 0;
    Term term;
    Count shift = 0;  // from a position in the buffer to the element that it holds
    Claims claims = 0;
  };

  std::size_t piece_at(Count position) const;
  std::size_t split_at(Count position);
  void join(std::size_t first, std::size_t end);

  std::vector<Piece> pieces_;  // the last one only marks the end
};

}  // namespace tutti::inline verify
