#include "select/load.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "select/toml_rules.hpp"
#include "select/vendors/json_tree.hpp"
#include "select/vendors/vendors.hpp"
#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline select {

std::span<const EmbeddedFile> built_in_rule_files();

namespace {

constexpr int deepest_base = 16;

bool is_built_in(const std::string& name) {
  return std::ranges::count(built_in_rule_files(), name, &EmbeddedFile::name) != 0;
}

void refuse_automatic(const std::string& name) {
  if (name != "automatic") return;
  throw InputError(
      "'automatic' has no rules: it simulates each call, so only 'tutti run' and 'tutti bench' take it. "
      "'tutti bench COLLECTIVE --selector automatic' shows what it picks");
}

bool looks_like_toml(const RuleFile& file) {
  if (lower_trimmed(file.path).ends_with(".toml")) return true;
  const std::vector<std::string> lines = trimmed_parts(file.text, "\n");
  const auto first =
      std::ranges::find_if(lines, [](const std::string& line) { return !line.empty() && line[0] != '#'; });
  if (first == lines.end()) return false;
  const std::size_t mark = first->find_first_of("=[#0123456789");
  return mark != std::string::npos && (first->at(mark) == '=' || first->at(mark) == '[');
}

bool is_mpich_tree(const RuleFile& file) {
  if (!looks_like_json(file.text)) return false;
  const JsonNode root = parse_json_tree(file.text, file.path);
  return !root.find("collectives") && !root.find("rule_file_version");
}

// Stacks a selector on its base, and that on its own.
class Stacker {
 public:
  explicit Stacker(const SelectorSettings& settings) : settings_(settings) {}

  void push(const std::string& selector, const std::filesystem::path& folder = {}) {
    if (++depth_ > deepest_base) throw InputError(fmt::format("'{}' is its own base; break the circle", selector));
    const std::string name = lower_trimmed(selector);
    refuse_automatic(name);
    if (name == "native") return push_native();
    if (name == "intel") return append(intel_layers(settings_));
    if (name == "openmpi" || name == "openmpi5") {
      reads_mca_ = true;
      return append(openmpi_layers(settings_, name == "openmpi" ? OpenMpiRelease::v4_1 : OpenMpiRelease::v5));
    }
    if (name == "mpich" || name == "mpich-generic") return append(mpich_layers(settings_, name == "mpich"));
    if (is_built_in(name)) return push_rules(built_in_rules(name), {}, "");
    const std::filesystem::path path = folder / selector;
    std::error_code ignored;
    if (selector.find_first_of("./") == std::string::npos && !std::filesystem::exists(path, ignored)) {
      std::vector<std::string> known = built_in_selectors();
      known.emplace_back(settings_.on_real_mpi ? "native" : "automatic");
      throw InputError(unknown_name("selector", selector, known));
    }
    push_file(read_rule_file(path));
  }

  Layers finish() {
    if (!settings_.mca.empty() && !reads_mca_)
      settings_.warn("--mca has no effect on a selector other than Open MPI's");
    return std::move(layers_);
  }

 private:
  void append(Layers more) { std::ranges::move(more, std::back_inserter(layers_)); }

  void push_native() {
    RuleSet native{.name = "the MPI library's own choice"};
    for (const Collective collective : all_collectives) {
      native[collective].rules = {simple_rule({}, {.spec = parse_spec(collective, "native"), .listed = "native"})};
    }
    if (settings_.on_real_mpi) layers_.push_back(std::move(native));
    // The default selector decides the phases of forced algorithms, and may itself rest on `native`.
    if (!std::exchange(passed_native_, true)) push(std::string(default_selector));
  }

  void push_rules(RuleSet rules, const std::filesystem::path& folder, const std::string& usual_base) {
    const std::string name = rules.name;
    const std::string base = rules.base.empty() ? usual_base : rules.base;
    layers_.push_back(std::move(rules));
    if (!base.empty()) located(name + ": base", [&] { push(base, folder); });
  }

  void push_file(const RuleFile& file) {
    if (!looks_like_json(file.text) && looks_like_toml(file)) {
      push_rules(read_toml_rules(file.text, file.path), std::filesystem::path(file.path).parent_path(), "native");
    } else if (is_mpich_tree(file)) {
      append(mpich_layers(settings_, file));
    } else {
      reads_mca_ = true;
      append(openmpi_layers(settings_, file));
    }
  }

  const SelectorSettings& settings_;
  Layers layers_;
  int depth_ = 0;
  bool reads_mca_ = false;
  bool passed_native_ = false;
};

// SMPI lists its selectors among each collective's algorithms. Empty if the text names none.
std::string selector_named_as_algorithm(Collective collective, const std::string& text) {
  if (text == "smpi:mpich" || text == "smpi:mvapich2") return text.substr(text.find(':') + 1);
  if (text == "smpi:ompi" || (text == "smpi:default" && collective == Collective::alltoall)) return "openmpi";
  if (text == "smpi:impi") return "intel";
  return is_built_in(text) ? text : "";
}

// The layers that decide one collective and no other.
Layers forced_layers(const SelectorSettings& settings, Collective collective, const std::string& text) {
  refuse_automatic(text);
  if (const std::string selector = selector_named_as_algorithm(collective, text); !selector.empty()) {
    SelectorSettings other = settings;
    other.selector = selector;
    other.forced.clear();
    Layers layers = load_rules(other);
    for (RuleSet& layer : layers) {
      for (const Collective unwanted : all_collectives) {
        if (unwanted != collective) layer.collectives[index_of(unwanted)] = {};
      }
    }
    return layers;
  }
  const Spec spec = parse_spec(collective, text);
  if (spec.is_native && !settings.on_real_mpi) throw InputError("'native' needs a real MPI library");
  // An algorithm with phases of its own collective leaves them to the selector, or it would only nest in itself.
  const bool nests = spec.algorithm && std::ranges::count(spec.algorithm->phases, collective, &Phase::collective) != 0;
  RuleSet layer{.name = "forced"};
  layer[collective].rules = {simple_rule(Condition::parse(nests ? "not within_node and not among_leaders" : ""),
                                         {.spec = spec, .listed = text.substr(0, text.find('('))})};
  return {layer};
}

// The last setting for a collective wins.
Layers forced_layers(const SelectorSettings& settings) {
  std::map<Collective, Layers> by_collective;
  for (const std::string& setting : settings.forced) {
    located("--algorithm " + setting, [&] {
      const std::size_t equals = setting.find('=');
      if (equals == std::string::npos || setting.find('(') < equals) {
        throw InputError("write COLLECTIVE=SPEC, as in allreduce=ring");
      }
      const Collective collective = parse_collective(setting.substr(0, equals));
      by_collective[collective] = forced_layers(settings, collective, lower_trimmed(setting.substr(equals + 1)));
    });
  }
  Layers all;
  for (auto& [collective, layers] : by_collective) std::ranges::move(layers, std::back_inserter(all));
  return all;
}

}  // namespace

std::string selector_name(const SelectorSettings& settings) {
  if (!settings.selector.empty()) return settings.selector;
  if (settings.on_real_mpi) return "native";
  const auto is_tuned = [](const auto& parameter) { return parameter.first.starts_with("coll_tuned_"); };
  return std::string(std::ranges::any_of(settings.mca, is_tuned) ? "openmpi" : default_selector);
}

Variables environment_variables() {
  Variables variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::vector<std::string> built_in_selectors() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : built_in_rule_files()) names.emplace_back(file.name);
  std::ranges::sort(names);
  return names;
}

std::string_view built_in_text(std::string_view name) {
  const auto files = built_in_rule_files();
  const auto found = std::ranges::find(files, name, &EmbeddedFile::name);
  if (found == files.end()) throw InputError(unknown_name("selector", name, built_in_selectors()));
  return found->text;
}

RuleSet built_in_rules(std::string_view name) {
  return read_toml_rules_lazily(built_in_text(name), fmt::format("rules/{}.toml", name));
}

Layers load_rules(const SelectorSettings& settings) {
  const std::string name = selector_name(settings);
  if (lower_trimmed(name) == "native" && !settings.on_real_mpi) {
    throw InputError("the selector 'native' needs a real MPI library; use it with 'tutti exec'");
  }
  Stacker stacker(settings);
  stacker.push(name);
  Layers layers = forced_layers(settings);
  std::ranges::move(stacker.finish(), std::back_inserter(layers));
  return layers;
}

LoadedSelector load_selector(const SelectorSettings& settings) {
  return {std::make_unique<RuleSelector>(load_rules(settings), settings.on_real_mpi), selector_name(settings)};
}

}  // namespace tutti::inline select
