#include "select/rules.hpp"

#include <algorithm>

namespace tutti::inline select {
namespace {

// FNV-1a, which unlike std::hash is the same in every process and build.
class Fingerprint {
 public:
  void add(std::int64_t number) { value_ = (value_ ^ static_cast<std::uint64_t>(number)) * 0x100000001b3; }
  void add(std::string_view text) {
    for (const char letter : text) add(letter);
    add(-1);
  }
  void add(const Spec& spec) {
    add(spec.algorithm ? spec.algorithm->name : spec.is_native ? "native" : "auto");
    for (const std::int64_t parameter : spec.parameters) add(parameter);
    for (const Spec& phase : spec.phases) add(phase);
  }
  void add(const CollectiveRules& table) {
    add(table.lookup.text());
    add(table.scale.text());
    for (const Rule& rule : table.rules) {
      add(rule.when.text());
      for (const Entry& entry : rule.entries) {
        add(entry.up_to);
        add(entry.choice.spec);
      }
    }
    for (const Substitution& substitution : table.substitutions) {
      add(substitution.from);
      add(substitution.when.text());
      add(substitution.replacement.spec);
    }
  }
  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0xcbf29ce484222325;
};

}  // namespace

Rule simple_rule(Condition when, Choice choice, std::string origin) {
  return {.when = std::move(when), .entries = {{.choice = std::move(choice)}}, .origin = std::move(origin)};
}

const Choice* find_name(const CollectiveRules& rules, std::string_view listed) {
  const auto found = std::ranges::find(rules.names, listed, &Choice::listed);
  return found == rules.names.end() ? nullptr : &*found;
}

const Choice* find_number(const CollectiveRules& rules, std::int64_t number) {
  const auto found = std::ranges::find(rules.names, number, &Choice::number);
  return found == rules.names.end() ? nullptr : &*found;
}

void set_parameter(Spec& spec, std::string_view name, std::int64_t value) {
  for (std::size_t i = 0; i < spec.parameters.size(); ++i) {
    const Parameter& parameter = spec.algorithm->parameters[i];
    if (parameter.name == name) spec.parameters[i] = std::clamp(value, parameter.least, parameter.most);
  }
}

std::int64_t parameter_of(const Spec& spec, std::string_view name) {
  for (std::size_t i = 0; i < spec.parameters.size(); ++i) {
    if (spec.algorithm->parameters[i].name == name) return spec.parameters[i];
  }
  return 0;
}

std::uint64_t fingerprint_of(const Spec& spec) {
  Fingerprint fingerprint;
  fingerprint.add(spec);
  return fingerprint.value();
}

std::uint64_t fingerprint_of(const Layers& layers) {
  Fingerprint fingerprint;
  for (const RuleSet& layer : layers) {
    for (const Collective collective : all_collectives) fingerprint.add(layer[collective]);
  }
  return fingerprint.value();
}

}  // namespace tutti::inline select
