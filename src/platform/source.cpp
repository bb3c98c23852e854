#include "platform/source.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "platform/fabric/fabric.hpp"
#include "platform/limits.hpp"
#include "platform/overrides.hpp"
#include "support/carried_files.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

PlatformSource::Kind kind_of_file(const std::string& name, const std::string& text) {
  using enum PlatformSource::Kind;
  if (trimmed(text.substr(0, 4 * KiB)).starts_with('<') || name.ends_with(".xml")) return xml;
  return is_topology_file(text, name) ? topology : toml;
}

Machine default_machine_on(const Cabling& cabling, const std::string& file) {
  Machine machine = load_machine(find_platform(""));
  machine.description.clear();
  if (cabling.adapter_rate > 0) {
    machine.adapter.rank_bandwidth *= cabling.adapter_rate / machine.adapter.bandwidth;
    machine.adapter.bandwidth = cabling.adapter_rate;
  }
  machine.network = {.topology = TopologyKind::file,
                     .bandwidth = cabling.trunk_rate > 0 ? cabling.trunk_rate : machine.adapter.bandwidth,
                     .latency = machine.network.latency,
                     .file = file};
  return machine;
}

void attach_fabric(Machine::Network& network, Cabling cabling) {
  if (cabling.hosts.empty()) network = {.topology = TopologyKind::flat};
  network.fabric = std::make_shared<const Fabric>(std::move(cabling));
}

}  // namespace

// A built-in name wins over a file of that name, which is often the program itself.
PlatformSource find_platform(const std::string& given) {
  const std::string name = given.empty() ? std::string(default_machine) : given;
  std::vector<std::string> built_in;
  for (const EmbeddedFile& file : built_in_machines()) {
    if (file.name == lower_trimmed(name)) {
      return {std::string(file.name), std::string(file.text), PlatformSource::Kind::built_in};
    }
    built_in.emplace_back(file.name);
  }
  if (name.find_first_of("./") == std::string::npos && !file_exists(name)) {
    throw InputError(unknown_name("platform", name, built_in));
  }
  if (name.ends_with(".so"))
    throw InputError("a platform in a shared library is not supported; give an XML or TOML file");
  std::string text = read_text_file(name, "platform", largest_platform_file);
  const PlatformSource::Kind kind = kind_of_file(name, text);
  return {name, std::move(text), kind};
}

Machine load_machine(const PlatformSource& source, std::span<const Setting> figures) {
  std::optional<Cabling> cabling;
  Machine machine;
  if (source.kind == PlatformSource::Kind::topology) {
    std::string name;
    for (const Setting& figure : figures) name = figure.key == "network.name" ? figure.value : name;
    cabling = read_cabling(source.text, source.name, name);
    machine = read_machine_with(figures, machine_toml(default_machine_on(*cabling, source.name)), "topology");
  } else {
    machine = read_machine_with(figures, source.text, source.name);
  }
  Machine::Network& network = machine.network;
  if (network.topology != TopologyKind::file) return machine;
  if (!cabling || network.file != source.name) {
    cabling =
        read_cabling(read_text_file(network.file, "topology file", largest_platform_file), network.file, network.name);
  }
  attach_fabric(network, std::move(*cabling));
  return machine;
}

std::vector<Setting> assumed_figures(const Machine& machine, std::span<const Setting> figures) {
  std::vector<std::string> known = {"network.topology", "network.file", "network.name"};
  for (const Setting& figure : figures) known.push_back(figure.key);
  if (const auto& fabric = machine.network.fabric) {
    if (fabric->cabling().adapter_rate > 0) known.emplace_back("adapter.bandwidth");
    if (fabric->cabling().trunk_rate > 0) known.emplace_back("network.bandwidth");
  }
  std::vector<Setting> assumed;
  const toml::table root = toml::parse(machine_toml(machine));
  for (const auto& [table, keys] : root) {
    if (!keys.is_table()) continue;
    for (const auto& [key, value] : *keys.as_table()) {
      std::string path = fmt::format("{}.{}", table.str(), key.str());
      if (std::ranges::count(known, path) > 0) continue;
      std::ostringstream text;
      text << toml::toml_formatter(value);
      assumed.push_back({.key = std::move(path), .value = value.value_or(text.str())});
    }
  }
  return assumed;
}

}  // namespace tutti::inline platform
