#include <fmt/core.h>

#include "cli/cluster_options.hpp"
#include "cli/selector_options.hpp"
#include "select/toml_rules.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

namespace tutti::cli {
namespace {

void print_selectors() {
  Table table({"selector", "description"});
  for (const std::string& name : built_in_selectors()) {
    table.add_row({name, built_in_rules(name).description + (name == default_selector ? " (the default)" : "")});
  }
  fmt::print("{}", table.text());
}

void print_rules(const std::string& selector) {
  const std::string name = lower_trimmed(selector);
  if (std::ranges::count(built_in_selectors(), name) != 0) return fmt::print("{}", built_in_text(name));
  SelectorSettings settings = SelectorOptions{.selector = selector}.settings(Cluster());
  settings.environment.clear();
  const Layers layers = load_rules(settings);
  const auto own = std::ranges::find(layers, selector, &RuleSet::name);
  // A file that decides nothing here, such as MPICH's shared-memory tree, has no layer.
  fmt::print("{}", write_toml_rules(own == layers.end() ? RuleSet() : *own));
}

Command::Action define_rules(CLI::App& command) {
  auto selector = std::make_shared<std::string>();
  command.add_option("SELECTOR", *selector,
                     "A built-in selector to print, or a rule file in any format to check and print in Tutti's");
  return [selector] {
    selector->empty() ? print_selectors() : print_rules(*selector);
    return 0;
  };
}

const Command rules_command("rules", "List the selectors, print one's rules, or check a rule file",
                            "tutti rules openmpi > mine.toml", define_rules);

}  // namespace
}  // namespace tutti::cli
