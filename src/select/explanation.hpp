#pragma once

#include <set>

#include "select/rule_selector.hpp"

namespace tutti::inline select {

// What runs for one call or phase, and why.
struct Explanation {
  Shape shape;
  Decision decision;
  Spec algorithm;     // with its phases filled in
  std::string phase;  // its name in the outer algorithm; empty for the call itself
  std::vector<Explanation> phases;
};

Explanation explain(const Selector& selector, const Shape& shape);

// The fallbacks and stand-ins of the call and of its phases, each as a sentence.
std::vector<std::string> remarks_on(const Explanation& explanation);

// The size looked up, the rule, each fallback and the algorithm, then the same for each phase.
std::string explanation_text(const Explanation& explanation);

// Sizes that every selector treats alike. They are as the command line gives them: the vector, or one block.
struct SizeRange {
  Bytes first = 0;
  Bytes last = 0;
  std::vector<Explanation> by_selector;  // of the first size
};

// Cuts the sizes from `first` to `last` wherever an outcome changes, in a call or in one of its phases.
// Only whole elements count, and `like` gives all but the size.
std::vector<SizeRange> decision_table(const std::vector<RuleSelector>& selectors, const Shape& like, Bytes first,
                                      Bytes last);
// The same for any selectors. Their outcomes must not change and change back between two of the `stops`, which count
// the elements of the vector or of one block.
std::vector<SizeRange> decision_table(const std::vector<const Selector*>& selectors, std::set<Count> stops,
                                      const Shape& like, Bytes first, Bytes last);
// Those on both sides of the rules' thresholds.
std::set<Count> stops_of(const std::vector<RuleSelector>& selectors, const Shape& like);

// `like` with a vector or block of this size, rounded down to whole elements.
Shape with_bytes(Shape like, Bytes bytes);

}  // namespace tutti::inline select
