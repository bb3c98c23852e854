#include "select/rule_selector.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/quantity.hpp"

namespace tutti {
namespace {

struct Match {
  const Rule* rule = nullptr;
  const Entry* entry = nullptr;
};

Match first_match(const CollectiveRules& table, const Shape& shape) {
  const Bytes size = table.lookup.of(shape);
  const std::int64_t scale = std::max<std::int64_t>(1, table.scale.of(shape));
  const Bytes scaled = size == 0 ? 0 : (size - 1) / scale + 1;
  for (const Rule& rule : table.rules) {
    if (!rule.when.holds(shape)) continue;
    const auto entry = std::ranges::lower_bound(rule.entries, scaled, {}, &Entry::up_to);
    if (entry != rule.entries.end()) return {&rule, &*entry};
  }
  return {};
}

std::string describe(const RuleSet& layer, const CollectiveRules& table, const Match& match) {
  const auto [rule, entry] = match;
  std::string text = !rule->origin.empty() ? rule->origin
                     : entry->line != 0    ? file_and_line(layer.name, entry->line)
                                           : layer.name;
  const auto bound = [&](const Entry& of) {
    const std::string scale = table.scale.text();
    return exact_bytes(of.up_to) + (scale == "1" ? "" : " * " + scale);
  };
  if (!rule->when.text().empty()) text += ", when " + rule->when.text();
  if (entry != rule->entries.data()) text += ", above " + bound(entry[-1]);
  if (entry->up_to != unbounded) text += ", up to " + bound(*entry);
  if (!entry->choice.note.empty()) text += "; " + entry->choice.note;
  return text;
}

// `listed` is the vendor's name for the decision's algorithm.
void substitute(const CollectiveRules& table, const Shape& shape, std::string_view listed, Decision& decision) {
  for (const auto& [from, when, replacement, reason] : table.substitutions) {
    const Spec& spec = decision.spec;
    if (!spec.algorithm || spec == replacement.spec || !when.holds(shape, spec)) continue;
    if (!from.empty() && from != (find_name(table, from) ? listed : spec.algorithm->name)) continue;
    Spec next = replacement.spec;
    if (parameter_of(next, "segment") == 0) set_parameter(next, "segment", parameter_of(spec, "segment"));
    decision.fall_back(std::move(next), reason.empty() ? "not used when " + when.text() : reason);
    listed = replacement.listed;
  }
}

}  // namespace

RuleSelector::RuleSelector(Layers layers, bool on_real_mpi) : layers_(std::move(layers)), on_real_mpi_(on_real_mpi) {
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    for (const CollectiveRules& table : layers_[layer].collectives) {
      for (const Rule& rule : table.rules) {
        for (const Entry& entry : rule.entries) note_phases(entry.choice.spec, layer);
      }
      for (const Substitution& substitution : table.substitutions) note_phases(substitution.replacement.spec, layer);
    }
  }
}

void RuleSelector::note_phases(const Spec& spec, std::size_t layer) {
  for (const Spec& phase : spec.phases) {
    if (!phase.algorithm) continue;
    layer_of_phase_[index_of(phase.algorithm->collective)].try_emplace(fingerprint_of(phase), layer);
    note_phases(phase, layer);
  }
}

Decision RuleSelector::decide(const Shape& shape, const Spec& wanted) const {
  const bool is_phase = shape.scope != Scope::call;
  Decision decision{
      .spec = wanted, .lookup_bytes = shape.bytes(), .source = is_phase ? "named by the outer algorithm" : "asked for"};
  if (is_phase && wanted.algorithm) {
    const auto& known = layer_of_phase_[index_of(shape.collective)];
    const auto named = known.find(fingerprint_of(wanted));
    if (named != known.end()) substitute(layers_[named->second][shape.collective], shape, "", decision);
  }
  if (decision.spec.is_auto()) look_up(shape, decision);
  return decision;
}

void RuleSelector::look_up(const Shape& shape, Decision& decision) const {
  const bool can_be_native = on_real_mpi_ && shape.scope == Scope::call;
  for (const RuleSet& layer : layers_) {
    const CollectiveRules& table = layer[shape.collective];
    const Match match = first_match(table, shape);
    if (!match.entry || (match.entry->choice.spec.is_native && !can_be_native)) continue;
    decision.spec = match.entry->choice.spec;
    substitute(table, shape, match.entry->choice.listed, decision);
    if (decision.spec.is_auto()) continue;
    decision.lookup_bytes = table.lookup.of(shape);
    decision.listed = match.entry->choice.listed;
    decision.source = describe(layer, table, match);
    return;
  }
  decision.spec = Spec(algorithms_of(shape.collective).front());
  decision.source = "no rule applies";
}

}  // namespace tutti
