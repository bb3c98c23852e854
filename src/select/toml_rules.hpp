#pragma once

#include "select/rules.hpp"

// Tutti's own rule format.
namespace tutti::inline select {

inline constexpr int rule_format_version = 1;

// `name` is the file, for errors and explanations. Throws InputError.
RuleSet read_toml_rules(std::string_view text, const std::string& name);

// Reads each collective's tables only when they are first used, so it is for text that is known to be sound and lasts
// as long as the program. The tables of one collective must stand together, below headings that begin their lines.
RuleSet read_toml_rules_lazily(std::string_view text, const std::string& name);

// `heading` becomes a comment at the top. read_toml_rules() gives equal rules back.
std::string write_toml_rules(const RuleSet& rules, std::string_view heading = "");

}  // namespace tutti::inline select
