#include "cli/selector_options.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <set>

#include "cli/cluster_options.hpp"
#include "search/load.hpp"

namespace tutti::cli {

void SelectorOptions::add_to(CLI::App& command, std::string_view special) {
  command
      .add_option(
          "--selector", selector,
          fmt::format("Who picks the algorithms: {}, {}, or a rule file in Tutti's, Open MPI's or MPICH's format",
                      absl::StrJoin(built_in_selectors(), ", "), special))
      ->type_name("NAME|FILE");
  add_overrides_to(command);
}

void SelectorOptions::add_overrides_to(CLI::App& command) {
  command.add_option("--algorithm", forced, "Force an algorithm; repeatable")
      ->type_name("COLLECTIVE=SPEC")
      ->allow_extra_args(false);
  command.add_option("--mca", mca, "Set a parameter of the Open MPI selectors; repeatable")
      ->type_name("NAME VALUE")
      ->allow_extra_args(false);
}

SelectorSettings SelectorOptions::real_mpi_settings() const {
  SelectorSettings result{.selector = selector,
                          .forced = forced,
                          .environment = environment ? *environment : environment_variables(),
                          .on_real_mpi = true};
  for (const auto& [name, value] : mca) result.mca[name] = value;
  return result;
}

SelectorSettings SelectorOptions::settings(const Cluster& cluster) const {
  SelectorSettings result = real_mpi_settings();
  result.on_real_mpi = false;
  result.forced.insert(result.forced.begin(), cluster.forced.begin(), cluster.forced.end());
  if (selector.empty()) {
    result.selector = cluster.selector;
    result.forced.insert(result.forced.begin(), cluster.selector_forced.begin(), cluster.selector_forced.end());
  }
  result.warn = [](const std::string& message) {
    static std::set<std::string> printed;
    if (printed.insert(message).second) fmt::print(stderr, "tutti: warning: {}\n", message);
  };
  return result;
}

LoadedSelector SelectorOptions::load(const Cluster& cluster) const {
  return search::load_selector_for(*cluster.platform, cluster.placement, settings(cluster));
}

}  // namespace tutti::cli
