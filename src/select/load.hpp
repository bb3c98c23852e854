#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "select/rule_selector.hpp"

namespace tutti::inline select {

// What a simulation uses when no selector is named, and what lies under rules that name no base.
inline constexpr std::string_view default_selector = "tutti";

using Variables = std::map<std::string, std::string>;

// This process's environment.
Variables environment_variables();

// Everything that a user can say about the choice of algorithms.
struct SelectorSettings {
  std::string selector;             // a built-in name, `native`, or the path of a rule file; empty for the default
  std::vector<std::string> forced;  // "COLLECTIVE=SPEC"
  Variables mca;                    // Open MPI parameters from --mca, which win over the environment's
  Variables environment;            // for I_MPI_ADJUST_*, OMPI_MCA_* and MPIR_CVAR_*
  bool on_real_mpi = false;         // whether `native` can be chosen
  // Told of settings that have no effect, or that the real library would treat differently.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

struct LoadedSelector {
  std::unique_ptr<Selector> selector;
  std::string name;
};

// Throws InputError.
LoadedSelector load_selector(const SelectorSettings& settings);

// The rules of that selector, for a RuleSelector or to be looked into. Throws InputError.
Layers load_rules(const SelectorSettings& settings);

// The selector that the settings name or imply.
std::string selector_name(const SelectorSettings& settings);

// The names of the files in rules/.
std::vector<std::string> built_in_selectors();
// One of them as it is written, and as the one layer that it is. Both throw InputError.
std::string_view built_in_text(std::string_view name);
RuleSet built_in_rules(std::string_view name);

}  // namespace tutti::inline select
