#include "verify/selector_sweep.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "collective/plan.hpp"
#include "select/explanation.hpp"
#include "select/thresholds.hpp"

namespace tutti::inline verify {
namespace {

const std::set<Rank> usual_rank_counts{7, 8, 32, 48};

struct SelectorLimits {
  Rank ranks;
  Rank alltoall_ranks;  // its symbolic data grows with the square
  std::int64_t steps;
};

template <typename Number>
std::set<Number> both_sides(const std::vector<Number>& thresholds, std::set<Number> others) {
  for (const Number last : thresholds) others.insert({last, last + 1});
  return others;
}

// The call with each kind of operation, buffer and blocks that rules can tell apart.
std::vector<Case> with_each_trait(const Case& plain) {
  std::vector<Case> cases{plain};
  const auto double_with = [&](auto change) {
    for (std::size_t i = 0, count = cases.size(); i < count; ++i) change(cases.emplace_back(Case(cases[i])));
  };
  if (reduces(plain.collective)) {
    cases.front().element_bytes = 4;
    cases.emplace_back(Case(cases.front())).builtin_operation = false;
    cases.emplace_back(Case(cases.back())).commutative = false;
  }
  if (allows_in_place(plain.collective)) double_with([](Case& c) { c.in_place = true; });
  if (allows_ragged_blocks(plain.collective)) double_with([](Case& c) { c.raggedness = 3; });
  return cases;
}

// A rule's entry holds over a box of rank counts and sizes. Its corners stand for it, but for the costliest one.
class Corners {
 public:
  // By rising ranks.
  void add(const Case& call) {
    if (cases_.empty()) cases_.assign(3, call);
    if (call.ranks == cases_[0].ranks && call.count < cases_[0].count) cases_[0] = call;
    if (call.ranks == cases_[1].ranks && call.count > cases_[1].count) cases_[1] = call;
    if (call.ranks > cases_[2].ranks) cases_[2] = call;
  }

  std::vector<Case> cases() const {
    std::vector<Case> distinct = cases_;
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    if (distinct.size() > 1 && distinct.back() == distinct.front()) distinct.pop_back();
    return distinct;
  }

 private:
  std::vector<Case> cases_;
};

class SelectorSweep {
 public:
  SelectorSweep(const Layers& rules, Collective collective, SelectorLimits limits)
      : selector_alone_{RuleSelector(rules)}, collective_(collective), limits_(limits) {}

  Findings run() {
    const Layers& rules = selector_.layers();
    const std::set<Rank> widths = both_sides(ranks_per_node_thresholds(rules, collective_), {1, 4});
    for (const Rank ranks : both_sides(rank_thresholds(rules, collective_), usual_rank_counts)) {
      if (ranks < 2 || ranks > limits_.ranks) continue;
      for (const Rank width : widths) {
        if (width < ranks) survey(ranks, {Spread::Kind::blocked, width});
      }
      survey(ranks, {Spread::Kind::blocked, ranks});
      survey(ranks, {Spread::Kind::cyclic, (ranks + 3) / 4});
    }
    std::vector<std::pair<Case, std::string>> work;
    for (const auto& [pick, corners] : picks_) {
      for (const Case& call : corners.cases()) work.emplace_back(call, pick.algorithm);
    }
    std::ranges::stable_sort(work, {}, [](const auto& item) { return std::pair(item.first.ranks, item.first.count); });
    for (const auto& [call, algorithm] : work) {
      if (findings_.failures.empty()) check(call, algorithm);
    }
    return findings_;
  }

 private:
  struct Pick {
    std::string algorithm;
    std::string rule;
    bool commutative;
    bool in_place;
    auto operator<=>(const Pick&) const = default;
  };

  void survey(Rank ranks, Spread spread) {
    const NodeTable nodes(spread.hosts(ranks));
    const Rank root = has_root(collective_) ? ranks / 3 : 0;
    for (Case call : with_each_trait({.collective = collective_, .ranks = ranks, .spread = spread, .root = root})) {
      call.count = 1;
      const std::vector<Count> thresholds = count_thresholds(selector_.layers(), call.shape(nodes.layout()));
      // Where a shape counts all blocks together, the nearest block sizes stand for the threshold.
      const Count blocks = allows_ragged_blocks(collective_) ? ranks : 1;
      std::set<Count> counts{1};
      for (const Count last : thresholds) counts.insert({std::max<Count>(1, last / blocks), last / blocks + 1});
      for (const Count count : counts) {
        call.count = count;
        const Plan plan(selector_, call.shape(nodes.layout()));
        note(call, plan.decision().spec, plan.decision().source);
      }
      if (usual_rank_counts.contains(ranks) && call.raggedness == 0) survey_phases(call, call.shape(nodes.layout()));
    }
  }

  // Phases have thresholds of their own, which take a search to find.
  void survey_phases(Case call, const Shape& like) {
    constexpr Bytes largest = 16 * MiB;
    for (const SizeRange& range : decision_table(selector_alone_, like, call.element_bytes, largest)) {
      const Explanation& outcome = range.by_selector.front();
      for (const Bytes bytes : {range.first, range.last}) {
        call.count = bytes / call.element_bytes;
        if (bytes < largest && !outcome.phases.empty()) note(call, outcome.algorithm, outcome.decision.source);
      }
    }
  }

  void note(const Case& call, const Spec& spec, const std::string& rule) {
    picks_[{spec.text(), rule, call.commutative, call.in_place}].add(call);
  }

  void check(const Case& call, const std::string& algorithm) {
    std::vector<Case>& too_large = too_large_[algorithm];
    const auto is_no_larger = [&](const Case& other) { return other.count <= call.count; };
    if ((is_alltoall(collective_) && call.ranks > limits_.alltoall_ranks) ||
        std::ranges::any_of(too_large, is_no_larger)) {
      ++findings_.skipped;
      return;
    }
    const Verdict verdict = check_case(call, selector_, {.step_limit = limits_.steps});
    if (verdict.fault && verdict.fault->kind == FaultKind::too_many_steps) {
      too_large.push_back(call);
      ++findings_.skipped;
      return;
    }
    if (verdict.ran) ++findings_.checked;
    if (verdict.fault) findings_.failures.push_back(smallest_failure(call, selector_));
  }

  std::vector<RuleSelector> selector_alone_;
  const RuleSelector& selector_ = selector_alone_.front();
  Collective collective_;
  SelectorLimits limits_;
  std::map<Pick, Corners> picks_;
  std::map<std::string, std::vector<Case>> too_large_;
  Findings findings_;
};

}  // namespace

Findings verify_selector(const Layers& rules, Collective collective, Effort effort) {
  constexpr SelectorLimits quick{17, 17, 20'000};
  constexpr SelectorLimits full{16'385, 513, 300'000};
  return SelectorSweep(rules, collective, effort == Effort::quick ? quick : full).run();
}

}  // namespace tutti::inline verify
