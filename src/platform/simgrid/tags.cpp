#include "platform/simgrid/tags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/limits.hpp"
#include "platform/simgrid/keys.hpp"
#include "platform/values.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

constexpr std::int64_t largest_host_number = std::numeric_limits<std::int32_t>::max();

auto whole_between(std::int64_t least, std::int64_t most) {
  return [=](const std::string& text) { return parse_whole(text, least, most); };
}

// The lists of "2;4,4;1,2".
using CountLists = std::vector<std::vector<std::int64_t>>;

CountLists parse_count_lists(const std::string& text) {
  CountLists lists;
  for (const std::string& list : split_fields(text, ";")) {
    lists.emplace_back();
    for (const std::string& count : split_fields(list, ",")) lists.back().push_back(parse_whole(count, 1, most_hosts));
  }
  return lists;
}

bool has_lengths(const CountLists& lists, const std::vector<std::size_t>& lengths) {
  return std::ranges::equal(lists, lengths, {}, std::ranges::size);
}

std::unique_ptr<Topology> parse_torus(const CountLists& lists) {
  if (lists.size() != 1 || lists[0].empty()) throw InputError("write the size of each dimension, such as 4,4,2");
  return make_torus(lists[0], false);
}

std::unique_ptr<Topology> parse_fat_tree(const CountLists& lists, HostId first_host) {
  const std::size_t height = lists.empty() || lists[0].empty() ? 0 : to_size(lists[0][0]);
  if (!has_lengths(lists, {1, height, height, height})) {
    throw InputError("write LEVELS;CHILDREN;PARENTS;CABLES, with an entry for each level in each list: 2;4,4;1,2;1,1");
  }
  std::vector<TreeLevel> levels;
  for (std::size_t level = 0; level < height; ++level)
    levels.push_back({lists[1][level], lists[2][level], lists[3][level]});
  return make_fat_tree(levels, first_host);
}

std::unique_ptr<Topology> parse_dragonfly(const CountLists& lists) {
  if (!has_lengths(lists, {2, 2, 2, 1})) {
    throw InputError("write GROUPS,CABLES;CHASSIS,CABLES;ROUTERS,CABLES;HOSTS, such as 3,4;4,3;5,1;2");
  }
  return make_dragonfly({lists[0][0], lists[1][0], lists[2][0], lists[3][0], lists[0][1], lists[1][1], lists[2][1]});
}

std::int64_t count_names(const std::vector<NameRange>& names) {
  std::int64_t count = 0;
  for (const NameRange& range : names) count += range.count;
  return count;
}

void keep_first_names(std::vector<NameRange>& names, HostId wanted) {
  for (NameRange& range : names) {
    range.count = std::min(range.count, wanted);
    wanted -= range.count;
  }
  std::erase_if(names, [](const NameRange& range) { return range.count == 0; });
}

Wiring read_wiring(const Element& cluster) {
  Wiring wiring;
  wiring.adapter = wiring.trunk = read_link(cluster, "bw", "lat");
  // SimGrid takes FATPIPE for SHARED here.
  wiring.split_duplex =
      cluster.word("sharing_policy", {"SPLITDUPLEX", "FULLDUPLEX", "SHARED", "FATPIPE"}).ends_with("DUPLEX");
  // A bandwidth of 0 is how SimGrid's own files say "none".
  const auto optional_link = [&](std::string_view bandwidth, std::string_view latency) -> std::optional<Link> {
    const auto is_given = [&](std::string_view attribute) {
      const std::string text = cluster.text(attribute, "0");
      return !text.starts_with('0') || std::strtod(text.c_str(), nullptr) != 0;
    };
    if (!is_given(bandwidth) && !is_given(latency)) return std::nullopt;
    return read_link(cluster, bandwidth, latency);
  };
  wiring.limiter = optional_link("limiter_link", "");
  wiring.loopback = optional_link("loopback_bw", "loopback_lat");
  if (wiring.loopback) wiring.loopback->sharing = Sharing::fatpipe;
  wiring.backbone = optional_link("bb_bw", "bb_lat");
  const bool backbone_is_fat = cluster.word("bb_sharing_policy", {"SHARED", "FATPIPE"}) == "FATPIPE";
  if (wiring.backbone && backbone_is_fat) wiring.backbone->sharing = Sharing::fatpipe;
  return wiring;
}

}  // namespace

void check_properties(const Element& element) {
  for (const Element& child : element.children()) {
    // Disks matter only to MPI-IO, which fails by name.
    if (child.tag() == "disk") continue;
    if (child.tag() != "prop") refuse_tag(child, {"prop"});
    child.allow({"id", "value"});
    const std::string key = canonical_key(child.text("id"));
    if (key == "smpi/os" || key == "smpi/ois" || key == "smpi/or") {
      child.fail(fmt::format("{} for single hosts is not supported; set it for all in <config>", key));
    }
  }
}

void refuse_tag(const Element& element, const std::vector<std::string>& expected) {
  const std::string tag = element.tag();
  if (tag == "trace" || tag == "trace_connect") element.fail("traces of speed, bandwidth or state are not supported");
  if (tag == "peer") element.fail("peers and Vivaldi routing are not supported");
  if (tag == "actor" || tag == "process") element.fail("actors are not supported; place ranks with --hostfile");
  if (tag == "include") element.fail("it is not supported; paste the included file here");
  element.fail(unknown_name("tag here:", tag, expected));
}

Host read_host(const Element& element) {
  const std::vector<std::string> speeds = split_fields(element.text("speed"), ",");
  if (speeds.empty()) element.fail("the speed is empty; write one such as 20Gf");
  const std::size_t state = element.value("pstate", whole_between(0, std::ssize(speeds) - 1), std::size_t{0});
  return {element.value("core", whole_between(1, most_cores), 1),
          element.blame([&] { return parse_speed(speeds[state], BareNumber::accepted); }, "speed")};
}

Link read_link(const Element& element, std::string_view bandwidth, std::string_view latency) {
  return {element.value(bandwidth, [](const std::string& text) { return parse_bandwidth(text, BareNumber::accepted); }),
          element.value(
              latency, [](const std::string& text) { return parse_duration(text, BareNumber::accepted); }, 0.0)};
}

std::vector<NameRange> read_names(const Element& element) {
  const std::string prefix = element.text("prefix", "");
  const std::string suffix = element.text("suffix", "");
  within_limit(std::ssize(prefix) + std::ssize(suffix), longest_name, "characters in a host name");
  return element.value("radical", [&](const std::string& radical) {
    std::vector<NameRange> names;
    std::int64_t total = 0;
    for (const std::string& range : split_fields(radical, ",")) {
      const std::size_t dash = range.find('-');
      const std::int64_t first = parse_whole(range.substr(0, dash), 0, largest_host_number);
      const std::int64_t last =
          dash == std::string::npos ? first : parse_whole(range.substr(dash + 1), first, largest_host_number);
      within_limit(total += last - first + 1, most_hosts, "hosts");
      names.push_back({prefix, suffix, first, static_cast<HostId>(last - first + 1)});
    }
    if (names.empty()) throw InputError("write the hosts' numbers, such as 0-15 or 1-4,8");
    return names;
  });
}

ClusterTag read_cluster(const Element& element, const Link& fallback_loopback, HostId earlier_tree_hosts) {
  element.allow({"id", "prefix", "suffix", "radical", "speed", "core", "bw", "lat", "sharing_policy", "topology",
                 "topo_parameters", "bb_bw", "bb_lat", "bb_sharing_policy", "limiter_link", "loopback_bw",
                 "loopback_lat", "router_id"});
  check_properties(element);
  element.text("lat");  // required here, unlike a link's latency
  ClusterTag cluster{.wiring = read_wiring(element), .names = read_names(element)};
  const std::int64_t named = count_names(cluster.names);
  const std::string kind = element.word("topology", {"FLAT", "TORUS", "FAT_TREE", "DRAGONFLY"});
  if (kind == "FLAT") {
    cluster.topology = make_flat(named);
    const NameRange& range = cluster.names.front();
    cluster.router = element.text("router_id", range.prefix + element.text("id") + "_router" + range.suffix);
    return cluster;
  }
  cluster.is_fat_tree = kind == "FAT_TREE";
  cluster.topology = element.value("topo_parameters", [&](const std::string& text) {
    const CountLists lists = parse_count_lists(text);
    if (cluster.is_fat_tree) return parse_fat_tree(lists, earlier_tree_hosts);
    return kind == "TORUS" ? parse_torus(lists) : parse_dragonfly(lists);
  });
  if (named < cluster.topology->hosts) {
    element.fail(fmt::format("the topology has {} hosts, but radical numbers only {}", cluster.topology->hosts, named));
  }
  keep_first_names(cluster.names, cluster.topology->hosts);
  cluster.wiring.backbone.reset();
  if (kind == "TORUS" && !cluster.wiring.loopback && !cluster.wiring.limiter)
    cluster.wiring.loopback = fallback_loopback;
  return cluster;
}

}  // namespace tutti::inline platform
