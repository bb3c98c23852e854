#include "tune/library.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "select/vendors/vendor.hpp"
#include "support/quantity.hpp"
#include "support/text.hpp"

namespace tutti::tune {
namespace {

struct Library {
  std::unique_ptr<Selector> selector;
  RuleSet tables;
};

Library load_library(const std::string& name) {
  Library library{.selector = load_selector({.selector = name}).selector};
  const Vendor* vendor = find_vendor(name);
  if (vendor != nullptr && vendor->algorithms != nullptr) library.tables = vendor->algorithms();
  return library;
}

const Library& library_named(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, Library> loaded;
  const std::lock_guard lock(mutex);
  if (!loaded.contains(name)) loaded.emplace(name, load_library(name));
  return loaded.at(name);
}

// Auto if the library would ignore the choice.
Spec after_fallbacks(const Candidate& candidate, const Shape& shape) {
  const CollectiveRules& table = vendor_table(candidate.library, shape.collective);
  if (table.substitutions.empty() || candidate.is_default()) return candidate.choice.spec;
  Layers forced(1);
  forced[0][shape.collective] = table;
  forced[0][shape.collective].rules = {simple_rule({}, candidate.choice)};
  const Decision decision = RuleSelector(std::move(forced)).decide(shape, {});
  return decision.listed.empty() ? Spec() : decision.spec;
}

}  // namespace

const CollectiveRules& vendor_table(const std::string& library, Collective collective) {
  return library_named(library).tables[collective];
}

Candidate default_of(const std::string& library, const std::string& label) {
  return {.label = label, .library = library};
}

Candidate candidate_of(const std::string& library, const Choice& choice) {
  const Spec& spec = choice.spec;
  if (library.empty()) return {.label = spec.text(), .choice = choice};
  const Spec& defaults = find_name(vendor_table(library, spec.algorithm->collective), choice.listed)->spec;
  std::vector<std::string> settings;
  for (std::size_t i = 0; i < spec.parameters.size(); ++i) {
    if (spec.parameters[i] == defaults.parameters[i]) continue;
    settings.push_back(fmt::format("{}={}", spec.algorithm->parameters[i].name, exact_bytes(spec.parameters[i])));
  }
  std::string label = library + ':' + (choice.number != 0 ? std::to_string(choice.number) : choice.listed);
  if (!settings.empty()) label += '(' + absl::StrJoin(settings, ",") + ')';
  return {label, choice, library};
}

std::optional<Choice> vendor_choice(const std::string& library, const Spec& spec, std::string_view text) {
  const std::string head = lower_trimmed(text.substr(0, text.find('(')));
  const auto likeness = [&](const Choice& known) {
    if (known.spec.algorithm != spec.algorithm || known.spec.phases != spec.phases) return 0;
    if (head.ends_with(fmt::format("{}:{}", library, known.number))) return 3;
    return known.spec == spec ? 2 : 1;
  };
  const std::vector<Choice>& names = vendor_table(library, spec.algorithm->collective).names;
  // Among equals the lowest number, since the later ones are special cases.
  const auto best = std::ranges::max_element(
      names, {}, [&](const Choice& known) { return std::pair(likeness(known), -known.number); });
  if (best == names.end() || likeness(*best) == 0) return std::nullopt;
  Choice choice = *best;
  choice.spec.parameters = spec.parameters;
  return choice;
}

std::unique_ptr<Plan> plan_of(const Candidate& candidate, const Shape& shape) {
  auto plan =
      std::make_unique<Plan>(*library_named(candidate.library).selector, shape, after_fallbacks(candidate, shape));
  const bool is_unfit = candidate.library.empty() && plan->decision().spec.algorithm != candidate.choice.spec.algorithm;
  return is_unfit ? nullptr : std::move(plan);
}

}  // namespace tutti::tune
