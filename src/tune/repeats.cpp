#include "tune/repeats.hpp"

#include <algorithm>

namespace tutti::tune {
namespace {

bool is_constant(const Product& product) { return product.text() == Product(product.of(Shape())).text(); }

// It may miss an implication, but never invents one.
bool implies(const Comparison& known, const Comparison& other) {
  const bool is_alike = known.left.text() == other.left.text() && known.if_less == other.if_less &&
                        known.if_equal == other.if_equal && known.if_greater == other.if_greater;
  if (!is_alike || known.right.text() == other.right.text()) return is_alike;
  const bool is_upper_bound = known.if_less && !known.if_greater;
  return is_upper_bound && is_constant(known.right) && is_constant(other.right) &&
         known.right.of(Shape()) < other.right.of(Shape());
}

bool is_repeated_by(const Rule& rule, const Rule& next) {
  const auto decide_alike = [](const Entry& one, const Entry& other) {
    return one.up_to == other.up_to && one.choice.spec == other.choice.spec && one.choice.listed == other.choice.listed;
  };
  const auto is_implied = [&](const Comparison& test) {
    return std::ranges::any_of(rule.when.comparisons(), [&](const Comparison& known) { return implies(known, test); });
  };
  return std::ranges::equal(rule.entries, next.entries, decide_alike) &&
         std::ranges::all_of(next.when.comparisons(), is_implied);
}

}  // namespace

void drop_repeated_rules(std::vector<Rule>& rules) {
  std::vector<Rule> kept;
  for (Rule& rule : rules) {
    while (!kept.empty() && is_repeated_by(kept.back(), rule)) kept.pop_back();
    kept.push_back(std::move(rule));
  }
  rules = std::move(kept);
}

}  // namespace tutti::tune
