#include "select/load.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "select/toml_rules.hpp"
#include "select/vendors/json_tree.hpp"
#include "select/vendors/vendor.hpp"
#include "support/carried_files.hpp"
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

// Whose settings the layers of one selector have read, and which.
struct SettingsRead {
  std::set<const Vendor*> vendors;
  HandledVariables variables;
};

// Names every vendor's setting that no layer has obeyed.
void report_unread(const SelectorSettings& settings, SettingsRead read) {
  if (!settings.mca.empty() && std::ranges::none_of(read.vendors, &Vendor::takes_mca)) {
    settings.warn("--mca has no effect on a selector other than Open MPI's");
  }
  const auto report = [&](const Vendor& vendor, SettingKinds kinds, const std::string& remark) {
    std::vector<std::string> names = settings_of(vendor, settings.environment, kinds);
    std::erase_if(names, [&](const std::string& name) { return !read.variables.insert(name).second; });
    if (!names.empty())
      settings.warn(fmt::format("{} {} {}", fmt::join(names, ", "), names.size() == 1 ? "is" : "are", remark));
  };
  // A real library obeys its own settings, wherever a call or a message reaches it.
  for (const Vendor& vendor : vendors()) {
    if (!read.vendors.contains(&vendor)) continue;
    report(vendor, settings.on_real_mpi ? SettingKinds::of_collectives : SettingKinds::all,
           "not modelled, and without effect here");
  }
  if (settings.on_real_mpi) return;
  for (const Vendor& vendor : vendors()) {
    report(vendor, SettingKinds::of_collectives,
           fmt::format("not modelled by the selector {}, and without effect here", selector_name(settings)));
  }
}

// Stacks a selector on its base, and that on its own.
class Stacker {
 public:
  Stacker(const SelectorSettings& settings, SettingsRead& read) : settings_(settings), read_(read) {}

  void push(const std::string& selector, const std::filesystem::path& folder = {}) {
    if (++depth_ > deepest_base) throw InputError(fmt::format("'{}' is its own base; break the circle", selector));
    const std::string name = lower_trimmed(selector);
    refuse_automatic(name);
    if (name == "native") return push_native();
    if (const Vendor* vendor = find_vendor(name)) {
      return append(*vendor, vendor->read_settings(settings_, name, read_.variables));
    }
    if (is_built_in(name)) return push_rules(built_in_rules(name), {}, "");
    const std::filesystem::path path = folder / selector;
    if (selector.find_first_of("./") == std::string::npos && !file_exists(path)) {
      std::vector<std::string> known = built_in_selectors();
      known.emplace_back(settings_.on_real_mpi ? "native" : "automatic");
      throw InputError(unknown_name("selector", selector, known));
    }
    push_file(read_rule_file(path));
  }

  Layers finish() { return std::move(layers_); }

 private:
  void append(const Vendor& vendor, Layers more) {
    read_.vendors.insert(&vendor);
    std::ranges::move(more, std::back_inserter(layers_));
  }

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
      return push_rules(read_toml_rules(file.text, file.path), std::filesystem::path(file.path).parent_path(),
                        "native");
    }
    for (const Vendor& vendor : vendors()) {
      if (vendor.recognises == nullptr || !vendor.recognises(file)) continue;
      return append(vendor, vendor.read_file(settings_, file, read_.variables));
    }
    throw InputError(fmt::format("'{}' is in no format of rule file that Tutti reads", file.path));
  }

  const SelectorSettings& settings_;
  SettingsRead& read_;
  Layers layers_;
  int depth_ = 0;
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
Layers forced_layers(const SelectorSettings& settings, Collective collective, const std::string& text,
                     SettingsRead& read) {
  refuse_automatic(text);
  if (const std::string selector = selector_named_as_algorithm(collective, text); !selector.empty()) {
    Stacker stacker(settings, read);
    stacker.push(selector);
    Layers layers = stacker.finish();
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
Layers forced_layers(const SelectorSettings& settings, SettingsRead& read) {
  std::map<Collective, Layers> by_collective;
  for (const std::string& setting : settings.forced) {
    located("--algorithm " + setting, [&] {
      const std::size_t equals = setting.find('=');
      if (equals == std::string::npos || setting.find('(') < equals) {
        throw InputError("write COLLECTIVE=SPEC, as in allreduce=ring");
      }
      const Collective collective = parse_collective(setting.substr(0, equals));
      by_collective[collective] = forced_layers(settings, collective, lower_trimmed(setting.substr(equals + 1)), read);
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
  if (!variables_with_prefix(settings.mca, "coll_han_").empty()) return "openmpi5";
  return std::string(variables_with_prefix(settings.mca, "coll_tuned_").empty() ? default_selector : "openmpi");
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
  SettingsRead read;
  Stacker stacker(settings, read);
  stacker.push(name);
  Layers layers = forced_layers(settings, read);
  report_unread(settings, std::move(read));
  std::ranges::move(stacker.finish(), std::back_inserter(layers));
  return layers;
}

LoadedSelector load_selector(const SelectorSettings& settings) {
  return {std::make_unique<RuleSelector>(load_rules(settings), settings.on_real_mpi), selector_name(settings)};
}

}  // namespace tutti::inline select
