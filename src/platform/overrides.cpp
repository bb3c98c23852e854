#include "platform/overrides.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "platform/values.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

void set_scale(LinkScale& scale, const Setting& setting) {
  constexpr double largest_factor = 1e6;
  const bool is_latency = setting.key == "scale.latency";
  if (!is_latency && setting.key != "scale.bandwidth") {
    throw InputError(unknown_name("key", setting.key, {"scale.latency", "scale.bandwidth"}));
  }
  const double factor = parse_real(setting.value);
  const double least = is_latency ? 0 : 1 / largest_factor;
  if (factor < least || factor > largest_factor) {
    throw InputError(fmt::format("{} must be from {} to {}", setting.key, least, largest_factor));
  }
  (is_latency ? scale.latency : scale.bandwidth) = factor;
}

void put_figure(toml::table& root, const Setting& figure) {
  const std::size_t dot = figure.key.find('.');
  toml::table* table = nullptr;
  if (dot != std::string::npos) table = root.emplace<toml::table>(figure.key.substr(0, dot)).first->second.as_table();
  if (table == nullptr) {
    throw InputError(fmt::format("write '{}' as TABLE.KEY, such as adapter.latency or scale.latency", figure.key));
  }
  const std::string key = figure.key.substr(dot + 1);
  if (!figure.value.starts_with('[') || !figure.value.ends_with(']')) {
    table->insert_or_assign(key, figure.value);
    return;
  }
  toml::array list;
  for (const std::string& item : split_fields(figure.value, "[,]")) list.push_back(item);
  table->insert_or_assign(key, std::move(list));
}

// The keys that shape one topology mean nothing to another.
void drop_shape(toml::table& root) {
  toml::table* network = root["network"].as_table();
  if (network == nullptr) return;
  for (auto entry = network->begin(); entry != network->end();) {
    entry = entry->first == "bandwidth" || entry->first == "latency" ? std::next(entry) : network->erase(entry);
  }
}

}  // namespace

Setting parse_override(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  Setting setting{.key = trimmed(argument.substr(0, equals))};
  if (equals != std::string::npos) setting.value = trimmed(argument.substr(equals + 1));
  if (setting.key.empty() || setting.value.empty()) {
    throw LocatedError("--set", fmt::format("write '{}' as KEY=VALUE, such as adapter.latency=2us", argument));
  }
  if (setting.key.find('/') == std::string::npos) setting.key = lower_trimmed(setting.key);
  return setting;
}

Overrides parse_overrides(std::span<const std::string> arguments) {
  Overrides overrides;
  for (const std::string& argument : arguments) {
    const Setting setting = parse_override(argument);
    if (setting.key.starts_with("scale.")) {
      located("--set", [&] { set_scale(overrides.scale, setting); });
    } else {
      (setting.key.find('/') == std::string::npos ? overrides.figures : overrides.simgrid).push_back(setting);
    }
  }
  return overrides;
}

Machine read_machine_with(std::span<const Setting> figures, std::string_view toml, const std::string& file) {
  Machine machine = read_machine(toml, file);
  if (figures.empty()) return machine;
  toml::table root = toml::parse(toml);
  // An older file takes the newest keys too.
  root.insert_or_assign("version", toml::parse(machine_toml(machine))["version"]);
  const auto changes_topology = [&](const Setting& figure) {
    return figure.key == "network.topology" && root.at_path(figure.key).value_or("") != figure.value;
  };
  if (std::ranges::any_of(figures, changes_topology)) drop_shape(root);
  for (const Setting& figure : figures) located("--set", [&] { put_figure(root, figure); });
  std::ostringstream changed;
  changed << root;
  try {
    return read_machine(changed.str(), file);
  } catch (const InputError& error) {
    // The file is sound, and nobody has seen the lines of the changed text.
    const std::string message = error.what();
    throw LocatedError("--set", message.substr(message.find(' ', file.size()) + 1));
  }
}

void refuse_figures(std::span<const Setting> figures, const std::string& file) {
  if (figures.empty()) return;
  throw LocatedError("--set", fmt::format("{} is a SimGrid platform, which has no '{}'; it takes scale.latency, "
                                          "scale.bandwidth and SimGrid's own keys, such as smpi/host-speed",
                                          file, figures.front().key));
}

}  // namespace tutti::inline platform
