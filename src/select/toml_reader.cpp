#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <span>

#include "select/toml_rules.hpp"
#include "support/error.hpp"
#include "support/quantity.hpp"
#include "support/text.hpp"

namespace tutti::inline select {
namespace {

// Typed access to a parsed file, with errors that name the line.
class TomlFile {
 public:
  // `lines_before` are those of the file that were not given to the parser.
  explicit TomlFile(std::string name, std::size_t lines_before = 0)
      : name_(std::move(name)), lines_before_(lines_before) {}

  std::size_t line(const toml::node& node) const { return lines_before_ + node.source().begin.line; }
  std::string place(const toml::node& node) const { return file_and_line(name_, line(node)); }
  [[noreturn]] void fail(const toml::node& node, const std::string& message) const {
    throw LocatedError(place(node), message);
  }

  const toml::table& table(const toml::node& node, std::string_view advice) const {
    if (!node.is_table()) fail(node, fmt::format("write {}", advice));
    return *node.as_table();
  }

  void allow_only(const toml::table& table, std::initializer_list<std::string_view> keys) const {
    for (const auto& [key, value] : table) {
      if (std::ranges::count(keys, key.str()) == 0) fail(value, unknown_name("key", key, {keys.begin(), keys.end()}));
    }
  }

  std::string text(const toml::table& table, std::string_view key) const {
    const toml::node* node = table.get(key);
    if (node && !node->is_string()) fail(*node, fmt::format("put the value of '{}' in quotes", key));
    return node ? node->as_string()->get() : "";
  }

  // Applies `parse` to the text under a key that may be absent.
  template <typename Value>
  void read(const toml::table& table, std::string_view key, Value& value, const auto& parse) const {
    if (const toml::node* node = table.get(key)) value = located(place(*node), [&] { return parse(text(table, key)); });
  }

 private:
  std::string name_;
  std::size_t lines_before_;
};

// Reads the section of one collective.
class SectionReader {
 public:
  SectionReader(const TomlFile& file, Collective collective, CollectiveRules& into)
      : file_(file), collective_(collective), into_(into) {}

  void read(const toml::node& node) {
    const toml::table& section = file_.table(
        node, fmt::format("[[{0}.rule]] above each rule, or [{0}] above a single one", name_of(collective_)));
    file_.allow_only(section, {"lookup", "scale", "names", "rule", "fallback", "when", "use", "up_to"});
    file_.read(section, "lookup", into_.lookup, Product::parse);
    file_.read(section, "scale", into_.scale, Product::parse);
    if (const toml::node* names = section.get("names")) read_names(*names);
    for (const toml::table* rule : tables(section, "rule")) {
      file_.allow_only(*rule, {"when", "use", "up_to"});
      read_rule(*rule);
    }
    if (section.contains("when") || section.contains("use") || section.contains("up_to")) read_rule(section);
    for (const toml::table* fallback : tables(section, "fallback")) read_substitution(*fallback);
  }

 private:
  std::vector<const toml::table*> tables(const toml::table& section, std::string_view key) const {
    const toml::node* node = section.get(key);
    if (!node) return {};
    const std::string advice = fmt::format("[[{0}.{1}]] above each {1}", name_of(collective_), key);
    if (!node->is_array()) return {&file_.table(*node, advice)};
    std::vector<const toml::table*> found;
    for (const toml::node& item : *node->as_array()) found.push_back(&file_.table(item, advice));
    return found;
  }

  void read_names(const toml::node& names) {
    std::vector<Choice> read;
    for (const auto& [name, value] : file_.table(names, "the names as NAME = \"SPEC\"")) {
      read.push_back(choice(value));
      read.back().listed = lower_trimmed(name.str());
    }
    into_.names = std::move(read);
    known_.clear();
  }

  // A SPEC, or one of the section's names with optional further settings.
  const Choice& named_choice(const std::string& text) {
    if (const auto known = known_.find(text); known != known_.end()) return known->second;
    const std::size_t open = std::min(text.size(), text.find('('));
    const std::string name = lower_trimmed(text.substr(0, open));
    const Choice* named = find_name(into_, name);
    // An alias such as "openmpi:4" tells the vendor's number.
    const std::int64_t number = whole_number(name.substr(name.find(':') + 1)).value_or(0);
    Choice result = named ? *named : Choice{.spec = parse_spec(collective_, text), .listed = name, .number = number};
    if (named && open < text.size()) {
      std::string whole = named->spec.text();
      whole = whole.ends_with(')') ? whole.substr(0, whole.size() - 1) + ',' : whole + '(';
      result.spec = parse_spec(collective_, whole + text.substr(open + 1));
    }
    return known_[text] = std::move(result);
  }

  Choice choice(const toml::node& node) {
    if (node.is_string()) return located(file_.place(node), [&] { return named_choice(node.as_string()->get()); });
    const toml::table& table = file_.table(node, "the algorithm in quotes, as in \"ring\"");
    file_.allow_only(table, {"use", "listed", "note"});
    if (!table["use"].is_string()) file_.fail(node, "name the algorithm with use = \"SPEC\"");
    Choice result = choice(*table.get("use"));
    file_.read(table, "listed", result.listed, std::identity());
    file_.read(table, "note", result.note, std::identity());
    return result;
  }

  Entry entry(Bytes up_to, const toml::node& node) { return {up_to, choice(node), file_.line(node)}; }

  void read_rule(const toml::table& table) {
    Rule& rule = into_.rules.emplace_back();
    file_.read(table, "when", rule.when, Condition::parse);
    if (const toml::node* sizes = table.get("up_to")) {
      for (const auto& [size, value] : file_.table(*sizes, "sizes as up_to.4KiB = \"SPEC\"")) {
        const std::string_view text = size.str();
        const auto bound = [&] { return lower_trimmed(text) == "inf" ? unbounded : parse_bytes(text); };
        if (value.is_table() && !value.as_table()->is_inline() && !value.as_table()->contains("use")) {
          file_.fail(value, "put a size with a decimal point in quotes, as in up_to.\"1.5MiB\"");
        }
        rule.entries.push_back(entry(located(file_.place(value), bound), value));
      }
    }
    if (const toml::node* rest = table.get("use")) rule.entries.push_back(entry(unbounded, *rest));
    if (rule.entries.empty()) file_.fail(table, "this rule names no algorithm; add use = \"SPEC\"");
    std::ranges::sort(rule.entries, {}, &Entry::up_to);
    const auto twice = std::ranges::adjacent_find(rule.entries, {}, &Entry::up_to);
    if (twice == rule.entries.end()) return;
    file_.fail(table, fmt::format("lines {} and {} give the same size; remove one", twice[0].line, twice[1].line));
  }

  void read_substitution(const toml::table& table) {
    file_.allow_only(table, {"from", "when", "use", "because"});
    if (!table.contains("use")) file_.fail(table, "this fallback names no algorithm; add use = \"SPEC\"");
    Substitution& substitution = into_.substitutions.emplace_back();
    if (const toml::node* from = table.get("from")) {
      const Choice chosen = choice(*from);
      if (!chosen.spec.algorithm) file_.fail(*from, "'from' must name an algorithm");
      substitution.from = find_name(into_, chosen.listed) ? chosen.listed : chosen.spec.algorithm->name;
    }
    file_.read(table, "when", substitution.when, Condition::parse);
    substitution.replacement = choice(*table.get("use"));
    if (substitution.replacement.spec.is_native)
      file_.fail(table, "a fallback cannot be 'native'; write a rule instead");
    substitution.reason = file_.text(table, "because");
  }

  const TomlFile& file_;
  Collective collective_;
  CollectiveRules& into_;
  std::map<std::string, Choice> known_;  // tables repeat a few SPECs many times
};

// The TOML parser recurses once for each dot of a key, with no limit of its own. A key lies on one line.
void refuse_deep_keys(std::string_view text, const std::string& name) {
  constexpr int most_dots = 128;
  std::size_t line = 1;
  int dots = 0;
  char previous = 0;
  for (const char letter : text) {
    if (letter == '\n') {
      ++line;
      dots = 0;
    } else if (letter == '.' && previous != '.' && ++dots > most_dots) {
      throw LocatedError(file_and_line(name, line), fmt::format("a line may have at most {} dots", most_dots));
    }
    previous = letter;
  }
}

toml::table parse_rule_document(std::string_view text, const std::string& name) {
  refuse_deep_keys(text, name);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw LocatedError(file_and_line(name, error.source().begin.line), std::string(error.description()));
  }
}

// The tables of one collective, or with no name the keys above all tables.
struct Section {
  std::string_view name;
  std::string_view text;
  std::size_t lines_before = 0;
};

std::vector<Section> sections_of(std::string_view text) {
  std::vector<Section> sections = {{.text = text}};
  for (std::size_t lines = 0; !text.empty(); ++lines) {
    if (text.starts_with('[')) {
      const std::string_view key = text.substr(text.find_first_not_of('['));
      if (const std::string_view name = key.substr(0, key.find_first_of(".]")); name != sections.back().name) {
        sections.back().text.remove_suffix(text.size());
        sections.push_back({name, text, lines});
      }
    }
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  return sections;
}

}  // namespace

RuleSet read_toml_rules_lazily(std::string_view text, const std::string& name) {
  const std::vector<Section> sections = sections_of(text);
  RuleSet rules = read_toml_rules(sections.front().text, name);
  for (const Section& section : std::span(sections).subspan(1)) {
    const Collective collective = parse_collective(section.name);
    rules.collectives[index_of(collective)] = Lazy<CollectiveRules>([=] {
      CollectiveRules table;
      SectionReader(TomlFile(name, section.lines_before), collective, table)
          .read(toml::parse(section.text).at(section.name));
      return table;
    });
  }
  return rules;
}

RuleSet read_toml_rules(std::string_view text, const std::string& name) {
  const TomlFile file(name);
  const toml::table document = parse_rule_document(text, name);
  const toml::node* version = document.get("version");
  if (!version) file.fail(document, fmt::format("begin the file with 'version = {}'", rule_format_version));
  if (version->value<int>() != rule_format_version) {
    file.fail(*version, fmt::format("this release of Tutti reads rule files with 'version = {}'", rule_format_version));
  }
  RuleSet rules{.name = name, .description = file.text(document, "description"), .base = file.text(document, "base")};
  std::array<bool, all_collectives.size()> seen{};
  for (const auto& [key, section] : document) {
    const std::string_view word = key.str();
    if (word == "version" || word == "description" || word == "base") continue;
    if (section.is_value() && std::ranges::count(collective_names, word) == 0) {
      file.fail(section, unknown_name("key", word, {"version", "description", "base"}));
    }
    const Collective collective = located(file.place(section), [&] { return parse_collective(word); });
    if (std::exchange(seen[index_of(collective)], true)) {
      file.fail(section, fmt::format("{} is spelled in two ways; use one", name_of(collective)));
    }
    SectionReader(file, collective, rules[collective]).read(section);
  }
  return rules;
}

}  // namespace tutti::inline select
