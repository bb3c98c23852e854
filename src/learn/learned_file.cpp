#include "learn/learned_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "select/toml_rules.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/quantity.hpp"
#include "support/text.hpp"

namespace tutti::learn {
namespace {

constexpr Bytes largest_learned_file = 4 * MiB;

// Empty if it is absent or blank.
std::string text_on_disk(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::exists(path, absent)) return "";
  if (!std::filesystem::is_regular_file(path, absent)) {
    throw InputError(fmt::format("cannot keep rules in '{}': it is not a regular file", path));
  }
  const std::string text = read_text_file(path, "rule file", largest_learned_file);
  return trimmed(text).empty() ? "" : text;
}

std::string or_new_file(const std::string& text) {
  if (!text.empty()) return text;
  return write_toml_rules({}, "From `tutti exec --learn`. Delete a rule to have its calls learned again.");
}

Rule rule_of(const Lesson& lesson) {
  const std::string note = lesson.keeps_library()
                               ? fmt::format("{}, and nothing was clearly faster", readable_seconds(lesson.seconds))
                               : fmt::format("{}, against the library's {}", readable_seconds(lesson.seconds),
                                             readable_seconds(lesson.library_seconds));
  return simple_rule(condition_of(lesson.calls),
                     {.spec = parse_spec(lesson.calls.collective, lesson.algorithm), .note = note});
}

// Appending keeps the user's comments, but TOML cannot add to every spelling of a list.
std::string with_lessons(const std::string& text, const Lessons& lessons, const std::string& path) {
  RuleSet all = read_toml_rules(text, path);
  RuleSet added;
  for (const auto& [calls, lesson] : lessons) {
    if (!lesson.is_settled()) continue;
    const Rule rule = rule_of(lesson);
    std::vector<Rule>& rules = all[calls.collective].rules;
    if (std::ranges::any_of(rules, [&](const Rule& old) { return old.when.text() == rule.when.text(); })) continue;
    rules.push_back(rule);
    added[calls.collective].rules.push_back(rule);
  }
  const std::string tables = write_toml_rules(added).substr(write_toml_rules({}).size());
  std::string appended = text + tables;
  try {
    read_toml_rules(appended, path);
    return appended;
  } catch (const InputError&) {
    return write_toml_rules(all);
  }
}

}  // namespace

std::string read_learned_file(const std::string& path) {
  std::string text = or_new_file(text_on_disk(path));
  read_toml_rules(text, path);
  return text;
}

void save_lessons(const Lessons& lessons, const std::string& path) {
  const std::string old = text_on_disk(path);
  if (const std::string text = with_lessons(or_new_file(old), lessons, path); text != old) write_file(path, text);
}

}  // namespace tutti::learn
