#include <fmt/core.h>

#include "select/toml_rules.hpp"
#include "support/quantity.hpp"
#include "support/text.hpp"
#include "support/toml_text.hpp"

namespace tutti::inline select {
namespace {

std::string toml_line(std::string_view key, std::string_view text) {
  return text.empty() ? "" : fmt::format("{} = {}\n", key, toml_string(text));
}

std::string changed_parameters(const Spec& from, const Spec& to) {
  std::string text;
  for (std::size_t i = 0; i < to.parameters.size(); ++i) {
    if (to.parameters[i] == from.parameters[i]) continue;
    text += fmt::format("{}{}={}", text.empty() ? '(' : ',', to.algorithm->parameters[i].name, to.parameters[i]);
  }
  return text.empty() ? text : text + ')';
}

std::string toml_choice(const CollectiveRules& table, const Choice& choice) {
  const Choice* named = find_name(table, choice.listed);
  const bool by_name =
      named && named->spec.algorithm == choice.spec.algorithm && named->spec.phases == choice.spec.phases;
  const std::string spec = by_name ? choice.listed + changed_parameters(named->spec, choice.spec) : choice.spec.text();
  const std::string name = spec.substr(0, spec.find('('));
  std::string extras;
  if (!choice.listed.empty() && choice.listed != name) extras += ", listed = " + toml_string(choice.listed);
  if (!choice.note.empty()) extras += ", note = " + toml_string(choice.note);
  return extras.empty() ? toml_string(spec) : fmt::format("{{ use = {}{} }}", toml_string(spec), extras);
}

std::string toml_section(std::string_view name, const CollectiveRules& table) {
  if (table.rules.empty()) return "";
  std::string text;
  if (table.lookup.text() != "bytes") text += toml_line("lookup", table.lookup.text());
  if (table.scale.text() != "1") text += toml_line("scale", table.scale.text());
  if (!text.empty()) text = fmt::format("\n[{}]\n{}", name, text);
  if (!table.names.empty()) text += fmt::format("\n[{}.names]\n", name);
  for (const Choice& named : table.names) {
    text +=
        fmt::format("{} = {}\n", toml_string(named.listed), toml_choice({}, {.spec = named.spec, .note = named.note}));
  }
  for (const Rule& rule : table.rules) {
    if (rule.entries.empty()) continue;
    text += fmt::format("\n[[{}.rule]]\n{}", name, toml_line("when", rule.when.text()));
    for (const Entry& entry : rule.entries) {
      const std::string key = entry.up_to != unbounded   ? "up_to." + exact_bytes(entry.up_to)
                              : rule.entries.size() == 1 ? "use"
                                                         : "up_to.inf";
      text += fmt::format("{} = {}\n", key, toml_choice(table, entry.choice));
    }
  }
  for (const Substitution& substitution : table.substitutions) {
    text += fmt::format("\n[[{}.fallback]]\n{}{}use = {}\n{}", name, toml_line("from", substitution.from),
                        toml_line("when", substitution.when.text()), toml_choice(table, substitution.replacement),
                        toml_line("because", substitution.reason));
  }
  return text;
}

}  // namespace

std::string write_toml_rules(const RuleSet& rules, std::string_view heading) {
  std::string text;
  for (const std::string& line : trimmed_parts(heading, "\n")) text += comment_line(line);
  text += fmt::format("version = {}\n", rule_format_version);
  text += toml_line("description", rules.description) + toml_line("base", rules.base);
  for (const Collective collective : all_collectives) text += toml_section(name_of(collective), rules[collective]);
  return text;
}

}  // namespace tutti::inline select
