#include "select/rule_selector.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/quantity.hpp"

namespace tutti::inline select {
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

using LayerOfPhase = std::map<std::pair<Collective, std::uint64_t>, std::size_t>;

void note_phases(const Spec& spec, std::size_t layer, LayerOfPhase& found) {
  for (const Spec& phase : spec.phases) {
    if (!phase.algorithm) continue;
    found.try_emplace({phase.algorithm->collective, fingerprint_of(phase)}, layer);
    note_phases(phase, layer, found);
  }
}

LayerOfPhase find_phases(const Layers& layers) {
  LayerOfPhase found;
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    for (const Collective collective : all_collectives) {
      const CollectiveRules& table = layers[layer][collective];
      for (const Rule& rule : table.rules) {
        for (const Entry& entry : rule.entries) note_phases(entry.choice.spec, layer, found);
      }
      for (const Substitution& substitution : table.substitutions)
        note_phases(substitution.replacement.spec, layer, found);
    }
  }
  return found;
}

}  // namespace

bool has_rule_for(const RuleSet& layer, const Shape& shape) {
  return first_match(layer[shape.collective], shape).entry != nullptr;
}

RuleSelector::RuleSelector(Layers layers, bool on_real_mpi)
    : layers_(std::make_shared<const Layers>(std::move(layers))),
      on_real_mpi_(on_real_mpi),
      layer_of_phase_([all = layers_] { return find_phases(*all); }) {}

Decision RuleSelector::decide(const Shape& shape, const Spec& wanted) const {
  const bool is_phase = shape.scope != Scope::call;
  Decision decision{
      .spec = wanted, .lookup_bytes = shape.bytes(), .source = is_phase ? "named by the outer algorithm" : "asked for"};
  if (is_phase && wanted.algorithm) substitute_phase(shape, decision);
  if (decision.spec.is_auto()) look_up(shape, decision);
  return decision;
}

// A phase that a choice spells out is subject to the substitutions of the first layer that does so.
void RuleSelector::substitute_phase(const Shape& shape, Decision& decision) const {
  // Finding that layer means reading the rules of every collective.
  const auto could_substitute = [&](const RuleSet& layer) {
    return std::ranges::any_of(layer[shape.collective].substitutions,
                               [&](const Substitution& one) { return one.when.holds(shape, decision.spec); });
  };
  if (std::ranges::none_of(layers(), could_substitute)) return;
  const LayerOfPhase& known = layer_of_phase_.get();
  const auto named = known.find({shape.collective, fingerprint_of(decision.spec)});
  if (named != known.end()) substitute(layers()[named->second][shape.collective], shape, "", decision);
}

void RuleSelector::look_up(const Shape& shape, Decision& decision) const {
  const bool can_be_native = on_real_mpi_ && shape.scope == Scope::call;
  for (const RuleSet& layer : layers()) {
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

}  // namespace tutti::inline select
