#include "select/thresholds.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "support/quantity.hpp"

namespace tutti::inline select {
namespace {

// The numbers that rules compare the named property with.
std::vector<Rank> constant_thresholds(const Layers& layers, Collective collective, std::string_view property) {
  std::set<Rank> found;
  const auto scan = [&](const Condition& condition) {
    for (const Comparison& test : condition.comparisons()) {
      const bool on_left = test.left.text() == property;
      const Product& other = on_left ? test.right : test.left;
      const std::int64_t value = other.of(Shape());
      const bool is_constant = other.text() == Product(value).text();
      if ((!on_left && test.right.text() != property) || !is_constant || !std::in_range<Rank>(value)) continue;
      if (test.if_equal != (on_left ? test.if_less : test.if_greater)) found.insert(static_cast<Rank>(value - 1));
      if (test.if_equal != (on_left ? test.if_greater : test.if_less)) found.insert(static_cast<Rank>(value));
    }
  };
  for (const RuleSet& layer : layers) {
    for (const Rule& rule : layer[collective].rules) scan(rule.when);
    for (const Substitution& substitution : layer[collective].substitutions) scan(substitution.when);
  }
  return {found.upper_bound(0), found.end()};
}

// Finds thresholds by bisection, since each side of a comparison grows with the count or stays as it is.
class CountSearch {
 public:
  explicit CountSearch(const Shape& shape) : shape_(shape), most_(largest_size / shape.element_bytes) {}

  void add(const auto& test) {
    const auto at = [&](Count count) {
      shape_.count = count;
      return test(shape_);
    };
    const bool at_one = at(1);
    if (at(0) != at_one) found_.insert(0);
    if (at(most_) == at_one) return;
    found_.insert(*std::ranges::partition_point(std::views::iota(Count{1}, most_ + 1), [&](Count count) {
      return at(count) == at_one;
    }) - 1);
  }

  // Returns whether the condition can hold at any count.
  bool add(const Condition& condition, const Spec& spec) {
    CountSearch own(shape_);
    for (const Comparison& test : condition.comparisons()) {
      const auto order = [&](const Shape& call) { return test.left.of(call, spec) <=> test.right.of(call, spec); };
      if (test.if_less != test.if_equal) own.add([&](const Shape& call) { return std::is_lt(order(call)); });
      if (test.if_greater != test.if_equal) own.add([&](const Shape& call) { return std::is_gt(order(call)); });
    }
    const auto holds_at = [&](Count count) {
      shape_.count = count;
      return condition.holds(shape_, spec);
    };
    if (!holds_at(most_) && std::ranges::none_of(own.found_, holds_at)) return false;
    found_.merge(own.found_);
    return true;
  }

  std::vector<Count> found() const { return {found_.begin(), found_.end()}; }

 private:
  Shape shape_;
  Count most_;
  std::set<Count> found_;
};

// Returns whether the rules leave no size to those after them.
bool add_thresholds(const CollectiveRules& table, const Shape& shape, CountSearch& search) {
  bool defers = false;
  for (const Rule& rule : table.rules) {
    CountSearch own(shape);
    if (!own.add(rule.when, {})) continue;
    search.add(rule.when, {});
    for (const Entry& entry : rule.entries) {
      const Spec& spec = entry.choice.spec;
      defers = defers || !spec.algorithm;
      if (entry.up_to != unbounded) {
        search.add([&](const Shape& call) {
          return __int128_t{table.lookup.of(call)} <= __int128_t{entry.up_to} * table.scale.of(call);
        });
      }
      for (const Substitution& substitution : table.substitutions) {
        if (search.add(substitution.when, spec) && substitution.replacement.spec.is_auto()) defers = true;
      }
    }
    if (own.found().empty() && !rule.entries.empty() && rule.entries.back().up_to == unbounded) return !defers;
  }
  return false;
}

}  // namespace

std::vector<Rank> rank_thresholds(const Layers& layers, Collective collective) {
  return constant_thresholds(layers, collective, "ranks");
}

std::vector<Rank> ranks_per_node_thresholds(const Layers& layers, Collective collective) {
  return constant_thresholds(layers, collective, "ppn");
}

std::vector<Count> count_thresholds(const Layers& layers, Shape shape) {
  if (shape.collective == Collective::barrier || has_private_counts(shape.collective)) return {};
  CountSearch search(shape);
  for (const RuleSet& layer : layers) {
    if (add_thresholds(layer[shape.collective], shape, search)) break;
  }
  return search.found();
}

}  // namespace tutti::inline select
