#include "collective/spec.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/quantity.hpp"
#include "support/text.hpp"

namespace tutti::inline collective {
namespace {

constexpr int deepest_spec = 8;

void apply_setting(Spec& spec, const std::string& setting) {
  const Algorithm& algorithm = *spec.algorithm;
  const std::size_t equals = setting.find('=');
  if (equals == std::string::npos) throw InputError(fmt::format("write '{}' as NAME=VALUE", setting));
  const std::string name = lower_trimmed(setting.substr(0, equals));
  const std::string value = setting.substr(equals + 1);
  std::vector<std::string> known;
  for (std::size_t i = 0; i < algorithm.parameters.size(); ++i) {
    const Parameter& parameter = algorithm.parameters[i];
    if (known.emplace_back(parameter.name) != name) continue;
    if (parameter.is_bytes) {
      spec.parameters[i] = parse_bytes(value);
    } else if (!absl::SimpleAtoi(value, &spec.parameters[i])) {
      throw InputError(fmt::format("{} of {} must be a whole number, not '{}'", name, algorithm.name, value));
    }
    if (spec.parameters[i] >= parameter.least && spec.parameters[i] <= parameter.most) return;
    throw InputError(
        fmt::format("{} of {} must be from {} to {}", name, algorithm.name, parameter.least, parameter.most));
  }
  for (std::size_t i = 0; i < algorithm.phases.size(); ++i) {
    if (known.emplace_back(algorithm.phases[i].name) != name) continue;
    spec.phases[i] = parse_spec(algorithm.phases[i].collective, value);
    if (spec.phases[i].is_native) throw InputError("'native' can run a whole call, but not a phase of one");
    return;
  }
  if (known.empty()) throw InputError(fmt::format("{} takes no settings", algorithm.name));
  throw InputError(unknown_name(fmt::format("setting of {}:", algorithm.name), name, known));
}

void apply_settings(Spec& spec, std::string_view settings) {
  for (const std::string& setting : split_spec_list(settings)) apply_setting(spec, setting);
}

[[noreturn]] void refuse_name(Collective collective, const std::string& name) {
  for (const Refusal& refusal : refusals()) {
    if (refusal.collective != collective || refusal.name != name) continue;
    throw InputError(fmt::format("{} {}; the nearest algorithm is {}", name, refusal.reason, refusal.nearest));
  }
  if (name == "automatic")
    throw InputError("automatic chooses among algorithms and is none itself; use --selector automatic");
  for (const std::string_view chooser : {"automatic", "default", "impi", "mpich", "mvapich2", "ompi"}) {
    if (name != fmt::format("smpi:{}", chooser) || (chooser == "default" && collective != Collective::alltoall))
      continue;
    throw InputError(fmt::format("{} chooses among algorithms and is none itself; use --selector", name));
  }
  // Whoever gave a vendor's prefix wants that vendor's names.
  const std::string vendor = name.substr(0, name.find(':') + 1);
  std::vector<std::string> own_names;
  std::vector<std::string> vendor_names;
  for (const Algorithm& algorithm : algorithms_of(collective)) {
    own_names.emplace_back(algorithm.name);
    for (const Alias& alias : algorithm.aliases) {
      if (!vendor.empty() && alias.name.starts_with(vendor)) vendor_names.push_back(alias.name);
    }
  }
  std::ranges::sort(vendor_names);
  throw InputError(unknown_name(fmt::format("{} algorithm", name_of(collective)), name,
                                vendor_names.empty() ? own_names : vendor_names));
}

Spec named_spec(Collective collective, const std::string& name) {
  for (const Algorithm& algorithm : algorithms_of(collective)) {
    if (algorithm.name == name) return Spec(algorithm);
    const auto alias = std::ranges::find(algorithm.aliases, name, &Alias::name);
    if (alias == algorithm.aliases.end()) continue;
    Spec spec = make_spec(algorithm, alias->settings);
    spec.stands_in_for = alias->stands_in_for;
    return spec;
  }
  refuse_name(collective, name);
}

}  // namespace

Spec::Spec(const Algorithm& entry) : algorithm(&entry) {
  for (const Parameter& parameter : entry.parameters) parameters.push_back(parameter.default_value);
  for (const Phase& phase : entry.phases) phases.push_back(parse_spec(phase.collective, phase.default_value));
}

std::string Spec::text() const {
  if (!algorithm) return is_native ? "native" : "auto";
  const Spec defaults(*algorithm);
  std::vector<std::string> settings;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i] == defaults.parameters[i]) continue;
    const Parameter& parameter = algorithm->parameters[i];
    const std::string value = parameter.is_bytes ? exact_bytes(parameters[i]) : std::to_string(parameters[i]);
    settings.push_back(fmt::format("{}={}", parameter.name, value));
  }
  for (std::size_t i = 0; i < phases.size(); ++i) {
    if (phases[i] == defaults.phases[i]) continue;
    settings.push_back(fmt::format("{}={}", algorithm->phases[i].name, phases[i].text()));
  }
  if (settings.empty()) return std::string(algorithm->name);
  return fmt::format("{}({})", algorithm->name, fmt::join(settings, ","));
}

std::string Spec::substitution() const {
  return stands_in_for.empty() ? "" : fmt::format("{} is unpublished; {} stands in for it", stands_in_for, text());
}

bool Spec::operator==(const Spec& other) const {
  return algorithm == other.algorithm && parameters == other.parameters && phases == other.phases &&
         is_native == other.is_native;
}

bool needs_commutativity(const Spec& spec) {
  const auto is_about_order = [&](const Requirement& need) {
    const Collective collective = spec.algorithm->collective;
    return need.holds({.collective = collective}) && !need.holds({.collective = collective, .commutative = false});
  };
  return spec.algorithm != nullptr && (std::ranges::any_of(spec.algorithm->needs, is_about_order) ||
                                       std::ranges::any_of(spec.phases, needs_commutativity));
}

Spec make_spec(const Algorithm& algorithm, std::string_view settings) {
  Spec spec(algorithm);
  apply_settings(spec, settings);
  return spec;
}

Spec parse_spec(Collective collective, std::string_view text) {
  const std::string whole = lower_trimmed(text);
  if (whole == "auto" || whole == "native") {
    Spec spec;
    spec.is_native = whole == "native";
    return spec;
  }
  const std::size_t open = whole.find('(');
  Spec spec = named_spec(collective, lower_trimmed(whole.substr(0, open)));
  if (open == std::string::npos) return spec;
  if (!whole.ends_with(')')) throw InputError(fmt::format("'{}' must end with ')'", text));
  apply_settings(spec, whole.substr(open + 1, whole.size() - open - 2));
  return spec;
}

std::vector<std::string> split_spec_list(std::string_view text) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (const char letter : text) {
    depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
    if (depth < 0) break;
    if (depth > deepest_spec) throw InputError(fmt::format("a SPEC may nest at most {} deep", deepest_spec));
    if (letter == ',' && depth == 0) {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  if (depth != 0) throw InputError(fmt::format("the parentheses in '{}' do not pair up", text));
  for (std::string& item : items) item = trimmed(item);
  std::erase(items, "");
  return items;
}

}  // namespace tutti::inline collective
