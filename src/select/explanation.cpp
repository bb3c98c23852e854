#include "select/explanation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "collective/plan.hpp"
#include "select/thresholds.hpp"
#include "support/quantity.hpp"

namespace tutti::inline select {
namespace {

Explanation explain_plan(const Plan& plan, std::string_view phase) {
  Explanation explanation{.shape = plan.shape(),
                          .decision = plan.decision(),
                          .algorithm = plan.decision().spec,
                          .phase = std::string(phase)};
  for (const Plan::PhasePlan* inner : plan.phases()) {
    const std::string_view name = plan.decision().spec.algorithm->phases[inner->phase].name;
    explanation.algorithm.phases[inner->phase] =
        explanation.phases.emplace_back(explain_plan(*inner->plan, name)).algorithm;
  }
  return explanation;
}

std::string fallback_text(const Fallback& fallback) {
  return fmt::format("not {}: {}", fallback.passed_over.text(), fallback.reason);
}

std::vector<std::string> own_remarks(const Decision& decision) {
  std::vector<std::string> remarks;
  std::ranges::transform(decision.fallbacks, std::back_inserter(remarks), fallback_text);
  if (!decision.spec.substitution().empty()) remarks.push_back(decision.spec.substitution());
  return remarks;
}

std::string explanation_lines(const Explanation& explanation, const std::string& indent) {
  const Decision& decision = explanation.decision;
  std::string text;
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{}{:<11}{}\n", indent, label, value);
  };
  if (!decision.listed.empty()) {
    const Collective collective = explanation.shape.collective;
    if (collective != Collective::barrier && !has_private_counts(collective)) {
      line("looked up", fmt::format("{} bytes", decision.lookup_bytes));
    }
    line("rule", decision.source);
    if (decision.listed != "-") line("listed", decision.listed);
  }
  for (const Fallback& fallback : decision.fallbacks) line("fallback", fallback_text(fallback));
  if (!decision.spec.substitution().empty()) line("stand-in", decision.spec.substitution());
  line("algorithm", explanation.algorithm.text());
  for (const Explanation& inner : explanation.phases) {
    const Shape& shape = inner.shape;
    const char* members = shape.scope == Scope::node      ? "ranks of a node"
                          : shape.scope == Scope::leaders ? "leaders"
                                                          : "ranks";
    line("phase", fmt::format("{}: {} among {} {}", inner.phase, name_of(shape.collective), shape.size(), members));
    text += explanation_lines(inner, indent + "    ");
  }
  return text;
}

bool same_outcome(const Explanation& a, const Explanation& b) {
  return a.algorithm == b.algorithm && a.decision.listed == b.decision.listed && remarks_on(a) == remarks_on(b);
}

// Stricter than the outcome, which may change and change back between two sizes.
bool same_rules(const Explanation& a, const Explanation& b) {
  return a.decision.source == b.decision.source && same_outcome(a, b) &&
         std::ranges::equal(a.phases, b.phases, same_rules);
}

Count blocks_in_count(const Shape& shape) { return counts_all_blocks(shape.collective) ? shape.size() : 1; }

// Sweeps upwards in elements. The call's own thresholds are known; those of its phases are found by bisection.
class TableBuilder {
 public:
  TableBuilder(const std::vector<const Selector*>& selectors, const Shape& like) : selectors_(selectors), like_(like) {}

  std::vector<SizeRange> build(std::set<Count> stops, Count first, Count last) {
    stops.insert(last);
    for (Count count = 1; count < last; count *= 2) stops.insert(count);
    append(at(first));
    for (const Count stop : stops) {
      if (stop > first && stop <= last) advance_to(at(stop));
    }
    return std::move(rows_);
  }

 private:
  SizeRange at(Count count) const {
    SizeRange point{count * like_.element_bytes, count * like_.element_bytes};
    for (const Selector* selector : selectors_) {
      point.by_selector.push_back(explain(*selector, with_bytes(like_, point.first)));
    }
    return point;
  }

  void advance_to(const SizeRange& point) {
    const Count gap = (point.first - latest_.first) / like_.element_bytes;
    if (gap > 1 && !std::ranges::equal(latest_.by_selector, point.by_selector, same_rules)) {
      advance_to(at(latest_.first / like_.element_bytes + gap / 2));
      return advance_to(point);
    }
    append(point);
  }

  void append(const SizeRange& point) {
    if (rows_.empty() || !std::ranges::equal(rows_.back().by_selector, point.by_selector, same_outcome)) {
      rows_.push_back(point);
    }
    rows_.back().last = point.last;
    latest_ = point;
  }

  const std::vector<const Selector*>& selectors_;
  const Shape& like_;
  std::vector<SizeRange> rows_;
  SizeRange latest_;
};

}  // namespace

Explanation explain(const Selector& selector, const Shape& shape) { return explain_plan(Plan(selector, shape), ""); }

std::vector<std::string> remarks_on(const Explanation& explanation) {
  std::vector<std::string> remarks = own_remarks(explanation.decision);
  for (const Explanation& inner : explanation.phases) {
    for (const std::string& remark : remarks_on(inner)) remarks.push_back(fmt::format("{}: {}", inner.phase, remark));
  }
  return remarks;
}

std::string explanation_text(const Explanation& explanation) { return explanation_lines(explanation, "  "); }

std::vector<SizeRange> decision_table(const std::vector<RuleSelector>& selectors, const Shape& like, Bytes first,
                                      Bytes last) {
  std::vector<const Selector*> pointers;
  pointers.reserve(selectors.size());
  for (const RuleSelector& selector : selectors) pointers.push_back(&selector);
  return decision_table(pointers, stops_of(selectors, like), like, first, last);
}

std::vector<SizeRange> decision_table(const std::vector<const Selector*>& selectors, std::set<Count> stops,
                                      const Shape& like, Bytes first, Bytes last) {
  const Count least = (first + like.element_bytes - 1) / like.element_bytes;
  return TableBuilder(selectors, like).build(std::move(stops), least, std::max(least, last / like.element_bytes));
}

std::set<Count> stops_of(const std::vector<RuleSelector>& selectors, const Shape& like) {
  std::set<Count> stops;
  for (const RuleSelector& selector : selectors) {
    for (const Count count : count_thresholds(selector.layers(), like)) {
      stops.insert({count / blocks_in_count(like), count / blocks_in_count(like) + 1});
    }
  }
  return stops;
}

Shape with_bytes(Shape like, Bytes bytes) {
  const Shape regular = regular_shape(like.collective, like.layout, bytes - bytes % like.element_bytes);
  like.count = regular.bytes() / like.element_bytes;
  return like;
}

}  // namespace tutti::inline select
