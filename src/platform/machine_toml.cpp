#include <absl/strings/match.h>
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>

#include "platform/limits.hpp"
#include "platform/machine.hpp"
#include "platform/values.hpp"
#include "support/error.hpp"
#include "support/quantity.hpp"
#include "support/text.hpp"
#include "support/toml_text.hpp"

namespace tutti::inline platform {
namespace {

constexpr std::int64_t machine_format_version = 2;
constexpr std::array topology_names = {"flat", "fat-tree", "torus", "dragonfly", "hierarchy", "file"};

// Each kind of value knows how it is read and written.

// Numbers and strings alike, so that quotes are optional.
std::string scalar_text(const toml::node& node) {
  if (node.is_string()) return **node.as_string();
  if (node.is_integer()) return std::to_string(**node.as_integer());
  if (node.is_floating_point()) return fmt::to_string(**node.as_floating_point());
  throw InputError("expected a number or a quoted text");
}

struct TextValue {
  static std::string read(const toml::node& node) { return scalar_text(node); }
  static std::string write(const std::string& text) { return toml_string(text); }
};

template <double (*parse)(std::string_view, BareNumber), std::string (*text)(double)>
struct UnitValue {
  static double read(const toml::node& node) { return parse(scalar_text(node), BareNumber::refused); }
  static std::string write(double value) { return toml_string(text(value)); }
};
using DurationValue = UnitValue<parse_duration, duration_text>;
using BandwidthValue = UnitValue<parse_bandwidth, bandwidth_text>;
using SpeedValue = UnitValue<parse_speed, speed_text>;

struct SizeValue {
  static Bytes read(const toml::node& node) { return parse_bytes(scalar_text(node)); }
  static std::string write(Bytes bytes) { return bytes % KiB ? exact_bytes(bytes) : toml_string(exact_bytes(bytes)); }
};

struct RatioValue {
  static double read(const toml::node& node) {
    const double ratio = parse_real(scalar_text(node));
    if (ratio < 0) throw InputError("it must not be negative");
    return ratio;
  }
  static std::string write(double ratio) { return fmt::format("{:.6g}", ratio); }
};

struct GrowthValue : RatioValue {
  static double read(const toml::node& node) {
    const double growth = RatioValue::read(node);
    if (growth < 1 || growth > 16) throw InputError("it must be from 1 to 16");
    return growth;
  }
};

struct SwitchValue {
  static bool read(const toml::node& node) {
    return node.is_boolean() ? **node.as_boolean() : parse_yes_no(scalar_text(node));
  }
  static std::string write(bool is_on) { return is_on ? "true" : "false"; }
};

struct CountValue {
  static std::int64_t read(const toml::node& node) { return parse_whole(scalar_text(node), 1, most_hosts); }
  static std::string write(std::int64_t count) { return std::to_string(count); }
};

struct CountsValue {
  static std::vector<std::int64_t> read(const toml::node& node) {
    if (!node.is_array()) return {CountValue::read(node)};
    std::vector<std::int64_t> counts;
    for (const toml::node& element : *node.as_array()) counts.push_back(CountValue::read(element));
    if (counts.empty()) throw InputError("the list is empty");
    return counts;
  }
  static std::string write(const std::vector<std::int64_t>& counts) {
    return fmt::format("[{}]", fmt::join(counts, ", "));
  }
};

struct TopologyValue {
  static TopologyKind read(const toml::node& node) {
    std::string name = lower_trimmed(scalar_text(node));
    std::ranges::replace_if(
        name, [](char letter) { return letter == '_' || letter == ' '; }, '-');
    const auto* known = std::ranges::find(topology_names, name);
    if (known != topology_names.end()) return static_cast<TopologyKind>(known - topology_names.begin());
    throw InputError(unknown_name("topology", name, {topology_names.begin(), topology_names.end()}));
  }
  static std::string write(TopologyKind kind) { return toml_string(topology_names[static_cast<std::size_t>(kind)]); }
};

enum class Presence : std::uint8_t { required, optional, optional_from_version_2 };

// The format: calls visit(table, key, kind of value, field, presence) for every key, in the order of a file.
template <typename AnyMachine, typename Visit>
void for_each_key(AnyMachine& machine, Visit visit) {
  using enum Presence;
  visit("", "description", TextValue{}, machine.description, optional);

  visit("node", "count", CountValue{}, machine.node.count, optional);
  visit("node", "cores", CountValue{}, machine.node.cores, required);
  visit("node", "prefix", TextValue{}, machine.node.prefix, optional);
  visit("node", "speed", SpeedValue{}, machine.node.flops_per_second, optional);
  visit("node", "reduce_bandwidth", BandwidthValue{}, machine.node.reduce_bandwidth, optional);
  visit("node", "copy_bandwidth", BandwidthValue{}, machine.node.copy_bandwidth, optional);
  visit("node", "pack_overhead", DurationValue{}, machine.node.pack_overhead, optional_from_version_2);
  visit("node", "cache", SizeValue{}, machine.node.cache, optional_from_version_2);
  visit("node", "miss_bandwidth", BandwidthValue{}, machine.node.miss_bandwidth, optional_from_version_2);
  visit("node", "fresh_scratch", SizeValue{}, machine.node.fresh_scratch, optional_from_version_2);
  visit("node", "first_touch_bandwidth", BandwidthValue{}, machine.node.first_touch_bandwidth, optional_from_version_2);

  for (const auto& [table, link] : {std::pair("memory", &machine.memory), std::pair("adapter", &machine.adapter)}) {
    visit(table, "bandwidth", BandwidthValue{}, link->bandwidth, required);
    visit(table, "rank_bandwidth", BandwidthValue{}, link->rank_bandwidth, optional);
    visit(table, "latency", DurationValue{}, link->latency, required);
  }
  visit("adapter", "burst", SizeValue{}, machine.adapter.burst, optional_from_version_2);

  auto& network = machine.network;
  visit("network", "topology", TopologyValue{}, network.topology, optional);
  if (network.topology == TopologyKind::fat_tree) {
    visit("network", "down", CountsValue{}, network.down, required);
    visit("network", "up", CountsValue{}, network.up, required);
    visit("network", "cables", CountsValue{}, network.cables, optional);
  } else if (network.topology == TopologyKind::torus) {
    visit("network", "dimensions", CountsValue{}, network.dimensions, required);
  } else if (network.topology == TopologyKind::dragonfly) {
    visit("network", "nodes_per_router", CountValue{}, network.nodes_per_router, required);
    visit("network", "routers_per_chassis", CountValue{}, network.routers_per_chassis, required);
    visit("network", "chassis_per_group", CountValue{}, network.chassis_per_group, optional);
    visit("network", "router_cables", CountValue{}, network.router_cables, optional);
    visit("network", "chassis_cables", CountValue{}, network.chassis_cables, optional);
    visit("network", "group_cables", CountValue{}, network.group_cables, optional);
  } else if (network.topology == TopologyKind::hierarchy) {
    visit("network", "growth", GrowthValue{}, network.growth, optional_from_version_2);
  } else if (network.topology == TopologyKind::file) {
    visit("network", "file", TextValue{}, network.file, required);
    visit("network", "name", TextValue{}, network.name, optional);
  }
  const Presence unless_flat = network.topology == TopologyKind::flat ? optional : required;
  visit("network", "bandwidth", BandwidthValue{}, network.bandwidth, unless_flat);
  visit("network", "latency", DurationValue{}, network.latency, optional);

  auto& messages = machine.messages;
  visit("messages", "eager_limit", SizeValue{}, messages.eager_limit, required);
  visit("messages", "header", SizeValue{}, messages.header_bytes, optional);
  visit("messages", "inline_limit", SizeValue{}, messages.inline_limit, optional_from_version_2);
  visit("messages", "fetch_latencies", RatioValue{}, messages.fetch_latencies, optional_from_version_2);
  visit("messages", "in_order", SwitchValue{}, messages.in_order, optional);
  visit("messages", "handshake_latencies", RatioValue{}, messages.handshake_latencies, optional);
  visit("messages", "reverse_load", RatioValue{}, messages.reverse_load, optional);
  visit("messages", "half_duplex", SwitchValue{}, messages.half_duplex, optional);
  visit("messages", "send_overhead", DurationValue{}, messages.send_overhead, optional);
  visit("messages", "receive_overhead", DurationValue{}, messages.receive_overhead, optional);
  visit("messages", "eager_copy_bandwidth", BandwidthValue{}, messages.eager_copy_bandwidth, optional);
  visit("messages", "rendezvous_overhead", DurationValue{}, messages.rendezvous_overhead, optional_from_version_2);
  visit("messages", "collective_overhead", DurationValue{}, messages.collective_overhead, optional_from_version_2);

  auto& calibration = machine.calibration;
  visit("calibration", "most_nodes", CountValue{}, calibration.measured.nodes, optional_from_version_2);
  visit("calibration", "most_ranks_per_node", CountValue{}, calibration.measured.ranks_per_node,
        optional_from_version_2);
  visit("calibration", "most_bytes", SizeValue{}, calibration.measured.bytes, optional_from_version_2);
  visit("calibration", "held_out_calls", CountValue{}, calibration.held_out_calls, optional_from_version_2);
  visit("calibration", "median_error", RatioValue{}, calibration.median_error, optional_from_version_2);
  visit("calibration", "ninetieth_error", RatioValue{}, calibration.ninetieth_error, optional_from_version_2);

  visit("storage", "bandwidth", BandwidthValue{}, machine.storage.bandwidth, optional_from_version_2);
  visit("storage", "rank_bandwidth", BandwidthValue{}, machine.storage.rank_bandwidth, optional_from_version_2);
  visit("storage", "latency", DurationValue{}, machine.storage.latency, optional_from_version_2);
}

class MachineReader {
 public:
  MachineReader(std::string_view text, const std::string& file) : file_(file) {
    if (std::ssize(text) > largest_machine_file) {
      throw InputError(fmt::format("{}: it is not XML, and is past the limit of {} for a TOML platform", file,
                                   exact_bytes(largest_machine_file)));
    }
    try {
      root_ = toml::parse(text);
    } catch (const toml::parse_error& error) {
      const std::string cause(error.description());
      const bool may_be_unit = absl::StrContains(cause, "digit, saw") || absl::StrContains(cause, "whitespace, saw");
      const char* const formats =
          " (read as TOML, as it is not SimGrid XML, topology.conf, topology.yaml or the output of ibnetdiscover)";
      const char* const hint = may_be_unit ? " (a value with a unit goes in quotes)" : "";
      throw InputError(file, error.source().begin.line, cause + hint + (file.ends_with(".toml") ? "" : formats));
    }
  }

  Machine read() {
    const std::int64_t version = read_version();
    Machine machine;
    std::vector<std::string> known = {"version"};
    std::string missing;
    for_each_key(machine, [&](const std::string& table, const char* key, auto kind, auto& field, Presence presence) {
      const std::string& path = known.emplace_back(table.empty() ? key : table + '.' + key);
      const toml::node* node = root_.at_path(path).node();
      if (node == nullptr && presence == Presence::required && missing.empty()) missing = path;
      if (node != nullptr && presence == Presence::optional_from_version_2 && version < 2) {
        fail(path, fmt::format("the key '{}' needs 'version = 2' at the top of the file", path));
      }
      try {
        if (node != nullptr) field = kind.read(*node);
      } catch (const InputError& error) {
        fail(path, fmt::format("{}: {}", path, error.what()));
      }
    });
    // A misspelt key is the likeliest cause of a missing one.
    refuse_unknown_keys(root_, "", known);
    if (!missing.empty()) fail(missing.substr(0, missing.find('.')), fmt::format("the key '{}' is missing", missing));
    complete(machine);
    return machine;
  }

 private:
  std::int64_t read_version() const {
    const toml::node* given = root_.get("version");
    if (given == nullptr) fail("", fmt::format("a Tutti platform starts with 'version = {}'", machine_format_version));
    for (std::int64_t version = 1; version <= machine_format_version; ++version) {
      if (given->value<std::int64_t>() == version || given->value<std::string>() == std::to_string(version))
        return version;
    }
    fail("version", fmt::format("this release of Tutti reads platforms of versions 1 to {}", machine_format_version));
  }

  [[noreturn]] void fail(std::string_view path, std::string_view message) const {
    const toml::node* node = root_.at_path(path).node();
    throw InputError(file_, node ? node->source().begin.line : 1, message);
  }

  void refuse_unknown_keys(const toml::table& table, const std::string& scope,
                           const std::vector<std::string>& known) const {
    for (const auto& [key, node] : table) {
      const std::string path = scope + std::string(key.str());
      if (node.is_table() && scope.empty()) {
        refuse_unknown_keys(*node.as_table(), path + '.', known);
      } else if (std::ranges::count(known, path) == 0 || key.str().find('.') != std::string_view::npos) {
        const char* what = scope == "network." ? "key for this topology:" : "key";
        throw InputError(file_, node.source().begin.line, unknown_name(what, path, known));
      }
    }
  }

  void complete(Machine& machine) const {
    const Machine::Network& network = machine.network;
    if (network.up.size() != network.down.size()) fail("network.up", "'up' needs one entry for each of 'down'");
    if (!network.cables.empty() && network.cables.size() != network.down.size()) {
      fail("network.cables", "'cables' needs one entry for each of 'down'");
    }
    if (network.topology == TopologyKind::file) {
      if (machine.node.count > 0) fail("node.count", "the topology file gives the nodes; leave out node.count");
      machine.network.file = std::filesystem::path(file_).parent_path() / network.file;
      return;
    }
    try {
      make_platform(machine, 1);
    } catch (const InputError& error) {
      fail("node", error.what());
    }
    if (network.topology == TopologyKind::torus && machine.node.count == 0) {
      machine.node.count = std::reduce(network.dimensions.begin(), network.dimensions.end(), 1L, std::multiplies());
    }
  }

  const std::string& file_;
  toml::table root_;
};

}  // namespace

Machine read_machine(std::string_view toml, const std::string& file) { return MachineReader(toml, file).read(); }

std::string machine_toml(const Machine& machine) {
  // Optional keys are left out where they have the value that they would have anyway.
  Machine blank;
  blank.network.topology = machine.network.topology;
  std::vector<std::string> usual;
  for_each_key(blank, [&](auto, auto, auto kind, const auto& field, Presence) { usual.push_back(kind.write(field)); });

  std::string text = fmt::format("version = {}\n", machine_format_version);
  std::string_view open_table;
  auto usual_value = usual.begin();
  for_each_key(machine,
               [&](std::string_view table, std::string_view key, auto kind, const auto& field, Presence presence) {
                 const std::string value = kind.write(field);
                 if (value == *usual_value++ && presence != Presence::required && key != "topology") return;
                 if (std::exchange(open_table, table) != table) text += fmt::format("\n[{}]\n", table);
                 text += fmt::format("{} = {}\n", key, value);
               });
  return text;
}

}  // namespace tutti::inline platform
