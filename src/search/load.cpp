#include "search/load.hpp"

#include <absl/strings/match.h>

#include "search/cost_selector.hpp"

namespace tutti::search {
namespace {

// What `tutti` has where there is no platform. Its choices are those that a search replaces.
constexpr std::string_view table_of_tutti = "rules/tutti.toml";

bool is_automatic(const SelectorSettings& settings) { return absl::EqualsIgnoreCase(settings.selector, "automatic"); }
bool forces_automatic(const std::string& entry) { return absl::EndsWithIgnoreCase(entry, "=automatic"); }

}  // namespace

bool names_automatic(const SelectorSettings& settings) {
  return is_automatic(settings) || std::ranges::any_of(settings.forced, forces_automatic);
}

bool rests_on_search(const Layers& layers) { return std::ranges::count(layers, table_of_tutti, &RuleSet::name) > 0; }

LoadedSelector load_selector_for(const Platform& platform, const Placement& placement, SelectorSettings settings) {
  std::array<bool, all_collectives.size()> automatic{};
  automatic.fill(is_automatic(settings));
  for (const std::string& entry : settings.forced) {
    const std::size_t equals = entry.find('=');
    if (equals >= entry.find('(')) continue;
    automatic[index_of(parse_collective(entry.substr(0, equals)))] = forces_automatic(entry);
  }
  const bool has_automatic = names_automatic(settings);
  const std::string name = is_automatic(settings) ? "automatic" : selector_name(settings);
  if (is_automatic(settings)) settings.selector.clear();
  std::erase_if(settings.forced, forces_automatic);

  auto rules = std::make_unique<RuleSelector>(load_rules(settings));
  if (!has_automatic && !rests_on_search(rules->layers())) return {std::move(rules), name};
  const auto policy = [automatic](const Shape& shape, const Decision& by_rules) {
    if (automatic[index_of(shape.collective)] && shape.scope == Scope::call) return Effort::exhaustive;
    return by_rules.source.starts_with(table_of_tutti) ? Effort::budgeted : Effort::none;
  };
  return {std::make_unique<CostSelector>(platform, placement, std::move(rules), policy), name};
}

}  // namespace tutti::search
