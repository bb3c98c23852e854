#include "cli/simulation_selector.hpp"

#include <absl/strings/match.h>

#include "sim/fastest.hpp"

namespace tutti::cli {

LoadedSelector load_simulation_selector(const SelectorOptions& options, const Cluster& cluster) {
  SelectorSettings settings = options.settings(cluster);
  const bool is_automatic = absl::EqualsIgnoreCase(settings.selector, "automatic");
  if (is_automatic) settings.selector.clear();

  std::map<Collective, bool> searched;
  for (const Collective collective : all_collectives) searched[collective] = is_automatic;
  std::vector<std::string> forced;
  for (const std::string& entry : settings.forced) {
    const std::size_t equals = entry.find('=');
    const bool asks_for_search = absl::EndsWithIgnoreCase(entry, "=automatic");
    if (!asks_for_search) forced.push_back(entry);
    if (equals != std::string::npos) searched[parse_collective(entry.substr(0, equals))] = asks_for_search;
  }
  settings.forced = forced;

  LoadedSelector loaded = load_selector(settings);
  std::vector<Collective> collectives;
  for (const auto& [collective, wanted] : searched) {
    if (wanted) collectives.push_back(collective);
  }
  if (collectives.empty()) return loaded;
  loaded.selector =
      std::make_unique<FastestSelector>(*cluster.platform, cluster.placement, std::move(loaded.selector), collectives);
  if (is_automatic) loaded.name = "automatic";
  return loaded;
}

}  // namespace tutti::cli
