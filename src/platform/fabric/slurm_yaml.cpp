#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "platform/fabric/slurm_shapes.hpp"
#include "platform/host_list.hpp"
#include "platform/limits.hpp"
#include "platform/values.hpp"
#include "support/error.hpp"
#include "support/quantity.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

// The parser takes some hundred times the size of its text.
constexpr Bytes largest_yaml_file = 4 * MiB;

std::size_t line_of(const YAML::Mark& mark) { return to_size(std::max(mark.line, 0)) + 1; }

class SlurmYamlReader {
 public:
  explicit SlurmYamlReader(const std::string& file) : file_(file) {}

  Cabling read(const YAML::Node& root, const std::string& wanted) {
    if (!root.IsSequence() || root.size() == 0)
      fail(root, "write a list of entries that start with '- topology: NAME'");
    std::vector<std::string> names;
    std::optional<std::size_t> chosen;
    for (const YAML::Node& entry : root) {
      names.push_back(text(required(entry, "topology")));
      const YAML::Node flag = entry["cluster_default"];
      const bool is_default = flag && at(flag, [&] { return parse_yes_no(text(flag)); });
      if (!chosen && (wanted.empty() ? is_default : names.back() == wanted)) chosen = names.size() - 1;
    }
    if (!chosen && !wanted.empty()) fail(root, unknown_name("topology", wanted, names));
    const std::size_t index = chosen.value_or(0);
    Cabling cabling = shape_of(root[index]);
    if (names.size() > 1 && wanted.empty()) {
      cabling.notes.push_back(fmt::format("of the topologies {}, this is {}; --set network.name=NAME takes another",
                                          some_names(names), names[index]));
    }
    return cabling;
  }

 private:
  std::string place_of(const YAML::Node& node) const { return file_and_line(file_, line_of(node.Mark())); }

  [[noreturn]] void fail(const YAML::Node& node, const std::string& message) const {
    throw LocatedError(place_of(node), message);
  }

  template <typename Read>
  std::invoke_result_t<Read> at(const YAML::Node& node, const Read& read) const {
    return located(place_of(node), read);
  }

  YAML::Node required(const YAML::Node& map, const char* key) const {
    if (!map.IsMap() || !map[key]) fail(map, fmt::format("the key '{}' is missing", key));
    return map[key];
  }

  YAML::Node list(const YAML::Node& map, const char* key) const {
    const YAML::Node items = required(map, key);
    if (!items.IsSequence()) fail(items, fmt::format("'{}' must be a list", key));
    return items;
  }

  std::string text(const YAML::Node& node) const {
    if (!node.IsScalar()) fail(node, "write a single value here");
    at(node, [&] { return within_limit(std::ssize(node.Scalar()), longest_name, "characters in a name"); });
    return trimmed(node.Scalar());
  }

  std::int64_t number(const YAML::Node& node, std::int64_t least, std::int64_t most) const {
    return at(node, [&] { return parse_whole(text(node), least, most); });
  }

  // One of Slurm's lists, or a YAML list of them.
  std::vector<std::string> names(const YAML::Node& map, const char* key) {
    const YAML::Node value = map[key];
    std::vector<std::string> all;
    const auto add = [&](const YAML::Node& item) {
      if (!item.IsScalar()) fail(item, fmt::format("write '{}' as a list like elm[01-08],oak7", key));
      std::ranges::move(at(item, [&] { return expand_(item.Scalar()); }), std::back_inserter(all));
    };
    if (value && value.IsSequence()) {
      for (const YAML::Node& item : value) add(item);
    } else if (value && !value.IsNull()) {
      add(value);
    }
    return all;
  }

  std::vector<SlurmGroup> groups(const YAML::Node& shape, const char* plural, const char* singular) {
    const std::vector<std::string> keys = {singular, "nodes", "children"};
    std::vector<SlurmGroup> all;
    for (const YAML::Node& item : list(shape, plural)) {
      std::string name = text(required(item, singular));
      for (const auto& entry : item) {
        const std::string key = text(entry.first);
        if (std::ranges::count(keys, key) == 0) fail(entry.first, unknown_name("key", key, keys));
      }
      all.push_back({std::move(name), names(item, "nodes"), names(item, "children"), place_of(item)});
    }
    return all;
  }

  std::vector<std::int64_t> block_sizes(const YAML::Node& shape) const {
    std::vector<std::int64_t> sizes;
    if (!shape.IsMap() || !shape["block_sizes"] || shape["block_sizes"].IsNull()) return sizes;
    for (const YAML::Node& size : list(shape, "block_sizes")) sizes.push_back(number(size, 1, most_hosts));
    at(shape["block_sizes"], [&] { check_block_sizes(sizes); });
    return sizes;
  }

  TorusPoint point(const YAML::Node& map, const char* key, std::int64_t least) const {
    const auto along = [&](const char* axis) {
      return number(required(required(map, key), axis), least, most_switches);
    };
    return {along("x"), along("y"), along("z")};
  }

  std::vector<SlurmTorus> toruses(const YAML::Node& shape) {
    std::vector<SlurmTorus> all;
    for (const YAML::Node& item : list(shape, "toruses")) {
      SlurmTorus torus{.name = text(required(item, "name")), .size = point(item, "dims", 1), .place = place_of(item)};
      torus.regions.push_back({.size = torus.size, .nodes = names(item, "nodes")});
      for (const YAML::Node& region : item["regions"] ? list(item, "regions") : YAML::Node(YAML::NodeType::Sequence)) {
        torus.regions.push_back({point(region, "anchor", 0), point(region, "dims", 1), names(region, "nodes")});
        at(region, [&] { return within_limit(++regions_, most_switches, "regions"); });
      }
      all.push_back(std::move(torus));
    }
    return all;
  }

  Cabling shape_of(const YAML::Node& entry) {
    // Generators also write the shapes that an entry does not have, with nothing in them.
    const auto has = [&](const char* key) { return entry[key] && entry[key].size() > 0; };
    if (has("tree")) return tree_cabling(groups(entry["tree"], "switches", "switch"), file_);
    if (has("block")) {
      return block_cabling(groups(entry["block"], "blocks", "block"), block_sizes(entry["block"]), file_);
    }
    if (has("ring")) return ring_cabling(groups(entry["ring"], "rings", "ring"), file_);
    if (has("torus3d")) return torus_cabling(toruses(entry["torus3d"]), file_);
    if (!entry["flat"]) fail(entry, "the topology needs one of the keys tree, block, ring, torus3d and flat");
    return {.kind = "Slurm's flat topology",
            .notes = {"a flat topology names no nodes, so one switch is assumed to join as many as the job needs"}};
  }

  const std::string& file_;
  ListExpander expand_;
  std::int64_t regions_ = 0;  // which aliases can multiply
};

}  // namespace

Cabling read_slurm_yaml(std::string_view text, const std::string& file, const std::string& name) {
  if (std::ssize(text) > largest_yaml_file) {
    throw InputError(fmt::format("{}: it is past the limit of {} for YAML", file, exact_bytes(largest_yaml_file)));
  }
  try {
    return SlurmYamlReader(file).read(YAML::Load(std::string(text)), name);
  } catch (const YAML::Exception& error) {
    const bool has_tabs = text.find('\t') != std::string_view::npos;
    throw InputError(
        file, line_of(error.mark),
        fmt::format("it is not valid YAML: {}{}", error.msg, has_tabs ? "; indent with spaces, not tabs" : ""));
  }
}

}  // namespace tutti::inline platform
