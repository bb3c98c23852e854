#pragma once

#include "select/rules.hpp"

// Tutti's own rule format.
namespace tutti {

inline constexpr int rule_format_version = 1;

// `name` is the file, for errors and explanations. Throws InputError.
RuleSet read_toml_rules(std::string_view text, const std::string& name);

// `heading` becomes a comment at the top. read_toml_rules() gives equal rules back.
std::string write_toml_rules(const RuleSet& rules, std::string_view heading = "");

}  // namespace tutti
