#include "platform/simgrid/xml_platform.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "platform/limits.hpp"
#include "platform/simgrid/declared_zones.hpp"
#include "platform/simgrid/tags.hpp"
#include "platform/values.hpp"

namespace tutti {
namespace {

// Turns tags into zones, and resolves the names by which they refer to each other.
class ZoneReader {
 public:
  ZoneReader(ZonedPlatform& platform, const Link& loopback) : platform_(platform), loopback_(loopback) {}

  void read(const Element& outermost) {
    read_member(outermost, nullptr);
    // A name may clash with that of a cluster's host which is declared later.
    for (const auto& [name, point] : points_) {
      const std::optional<HostId> host = platform_.find_host(name);
      if (host && platform_.place_of(*host) != point.place) point.element.fail(twice("name", name));
    }
    platform_.network = clusters_ == 1 && platform_.host_count() == last_cluster_->hosts
                            ? last_cluster_->description
                            : fmt::format("{} zone{}", zones_.size(), zones_.size() == 1 ? "" : "s");
  }

 private:
  struct Point {
    Place place;
    Element element;
  };
  struct Duplex {
    LinkId up;
    LinkId down;  // the same, unless the link is split
  };

  static std::string twice(std::string_view what, const std::string& name) {
    return fmt::format("the {} '{:.80}' is declared twice", what, name);
  }

  template <typename Value>
  static void define(std::unordered_map<std::string, Value>& names, std::string_view what, const std::string& name,
                     const Value& value) {
    if (!names.emplace(name, value).second) throw InputError(twice(what, name));
  }

  template <typename Value>
  static const Value& look_up(const std::unordered_map<std::string, Value>& names, std::string_view what,
                              const std::string& name) {
    if (const auto found = names.find(name); found != names.end()) return found->second;
    std::vector<std::string> known;
    known.reserve(names.size());
    for (const auto& entry : names) known.push_back(entry.first);
    std::ranges::sort(known);
    throw InputError(unknown_name(what, name, known));
  }

  Place point(const std::string& name) const {
    const std::optional<HostId> host = platform_.find_host(name);
    return host ? platform_.place_of(*host) : look_up(points_, "host or router", name).place;
  }

  static void refuse_traces(const Element& element) {
    for (const char* attribute : {"speed_file", "availability_file", "state_file", "bandwidth_file", "latency_file"}) {
      if (element.has(attribute))
        element.fail(fmt::format("{} is not supported: a platform cannot vary in time", attribute));
    }
  }

  void read_member(const Element& element, Zone* zone) {
    element.blame([&] {
      const std::string tag = element.tag();
      auto* star = dynamic_cast<StarZone*>(zone);
      if ((tag == "zone" || tag == "cluster") && star) element.fail("a zone with Cluster routing cannot hold zones");
      if (tag == "zone") return read_zone(element, zone);
      if (tag == "cluster") return read_regular_zone(element, zone);
      if (zone == nullptr) refuse_tag(element, {"config", "zone", "cluster"});
      if (tag == "host") return read_single_host(element, *zone);
      if (tag == "router") return read_router(element, *zone);
      if (tag == "link") return read_single_link(element);
      if (tag == "prop") return;
      if (tag == "backbone" || tag == "host_link" || tag == "cabinet") {
        if (!star) element.fail("it belongs in a zone with Cluster routing");
        return tag == "backbone"  ? read_backbone(element, *star)
               : tag == "cabinet" ? read_cabinet(element, *star)
                                  : read_host_link(element, *star);
      }
      if (!is_route(element)) {
        refuse_tag(element, {"zone", "cluster", "host", "router", "link", "route", "zoneRoute", "bypassRoute",
                             "bypassZoneRoute", "backbone", "host_link", "cabinet", "prop"});
      }
      read_route(element, *zone);
    });
  }

  static bool is_route(const Element& element) {
    const std::string tag = element.tag();
    return tag == "route" || tag == "zoneroute" || tag == "bypassroute" || tag == "bypasszoneroute";
  }

  void read_zone(const Element& element, Zone* parent) {
    element.allow({"id", "routing"});
    element.text("routing");  // required
    const std::string routing =
        element.word("routing", {"FULL", "FLOYD", "DIJKSTRA", "DIJKSTRACACHE", "CLUSTER", "NONE", "VIVALDI", "WIFI"});
    if (routing == "VIVALDI" || routing == "WIFI") element.fail(element.text("routing") + " routing is not supported");
    std::unique_ptr<Zone> owned;
    if (routing == "CLUSTER") {
      owned = std::make_unique<StarZone>();
    } else {
      using enum ListedZone::Routing;
      if (!loopback_link_) loopback_link_ = platform_.add_link("loopback", loopback_);
      owned = std::make_unique<ListedZone>(routing == "FLOYD"         ? floyd
                                           : routing.starts_with('D') ? dijkstra
                                                                      : full,
                                           *loopback_link_);
    }
    Zone* zone = owned.get();
    platform_.add_zone(std::move(owned), parent);
    define(zones_, "zone", element.text("id"), zone);

    // What refers to names comes last, wherever it stands.
    std::vector<Element> children = element.children();
    std::ranges::stable_partition(children,
                                  [](const Element& child) { return !is_route(child) && child.tag() != "host_link"; });
    for (const Element& child : children) read_member(child, zone);

    const auto* star = dynamic_cast<const StarZone*>(zone);
    for (const Element& child : children) {
      if (star && child.tag() == "host" && !star->spokes.contains(point(child.text("id")).member)) {
        child.fail("a host in a zone with Cluster routing needs a <host_link>");
      }
    }
  }

  void read_regular_zone(const Element& element, Zone* parent) {
    refuse_traces(element);
    ClusterTag tag = read_cluster(element, loopback_, tree_hosts_);
    RegularZone& zone = platform_.add_cluster(element.text("id"), std::move(tag.topology), tag.wiring,
                                              read_host(element), tag.names, parent);
    define<Zone*>(zones_, "zone", element.text("id"), &zone);
    last_cluster_ = &zone.topology();
    ++clusters_;
    if (!tag.router.empty()) define(points_, "name", tag.router, {{&zone, last_cluster_->hosts}, element});
    if (tag.is_fat_tree) tree_hosts_ += last_cluster_->hosts;
  }

  void read_single_host(const Element& element, Zone& zone) {
    refuse_traces(element);
    element.allow({"id", "speed", "core", "pstate", "coordinates", "speed_file", "availability_file", "state_file"});
    check_properties(element);
    const std::string name = element.text("id");
    define(points_, "name", name, {platform_.add_host(name, read_host(element), zone), element});
  }

  void read_router(const Element& element, Zone& zone) {
    element.allow({"id", "coordinates"});
    check_properties(element);
    define(points_, "name", element.text("id"), {zone.add_member(), element});
  }

  LinkId add_link(const std::string& name, const Link& link) {
    const LinkId id = platform_.add_link(name, link);
    define(links_, "link", name, {id, id});
    return id;
  }

  Duplex add_split_link(const std::string& name, const Link& link) {
    const Duplex both{add_link(name + "_UP", link), add_link(name + "_DOWN", link)};
    define(links_, "link", name, both);
    return both;
  }

  void read_single_link(const Element& element) {
    refuse_traces(element);
    element.allow({"id", "bandwidth", "latency", "sharing_policy", "bandwidth_file", "latency_file", "state_file"});
    check_properties(element);
    const std::string policy =
        element.word("sharing_policy", {"SHARED", "SPLITDUPLEX", "FULLDUPLEX", "FATPIPE", "WIFI"});
    if (policy == "WIFI") element.fail("WIFI links are not supported");
    Link link = read_link(element, "bandwidth", "latency");
    if (policy == "FATPIPE") link.sharing = Sharing::fatpipe;
    if (policy.ends_with("DUPLEX")) {
      add_split_link(element.text("id"), link);
    } else {
      add_link(element.text("id"), link);
    }
  }

  void read_backbone(const Element& element, StarZone& zone) {
    element.allow({"id", "bandwidth", "latency"});
    check_properties(element);
    if (zone.backbone) element.fail("a zone has one backbone at most");
    zone.backbone = add_link(element.text("id"), read_link(element, "bandwidth", "latency"));
  }

  void read_host_link(const Element& element, StarZone& zone) {
    element.allow({"id", "up", "down"});
    const Place host = point(element.text("id"));
    if (host.zone != &zone) element.fail("the host is in another zone");
    const StarZone::Spoke spoke{look_up(links_, "link", element.text("up")).up,
                                look_up(links_, "link", element.text("down")).down};
    if (!zone.spokes.emplace(host.member, spoke).second) element.fail(twice("host_link of", element.text("id")));
  }

  void read_cabinet(const Element& element, StarZone& zone) {
    element.allow({"id", "prefix", "suffix", "radical", "speed", "bw", "lat"});
    const Host host = read_host(element);
    const Link link = read_link(element, "bw", "lat");
    for (const NameRange& range : read_names(element)) {
      within_limit(cabinet_hosts_ += range.count, most_cabinet_hosts, "hosts in cabinets");
      for (std::int64_t number = range.first; number < range.first + range.count; ++number) {
        const std::string name = fmt::format("{}{}{}", range.prefix, number, range.suffix);
        const Place place = platform_.add_host(name, host, zone);
        define(points_, "name", name, {place, element});
        const Duplex both = add_split_link("link_" + name, link);
        zone.spokes[place.member] = {both.up, both.down};
      }
    }
  }

  // The two directions of a route's links.
  std::pair<std::vector<LinkId>, std::vector<LinkId>> read_route_links(const Element& route) const {
    std::vector<LinkId> forth;
    std::vector<LinkId> back;
    for (const Element& child : route.children()) {
      if (child.tag() != "link_ctn") refuse_tag(child, {"link_ctn"});
      child.allow({"id", "direction"});
      const Duplex link = child.value("id", [&](const std::string& name) { return look_up(links_, "link", name); });
      const std::string direction = child.word("direction", {"NONE", "UP", "DOWN"});
      if (link.up != link.down && direction == "NONE") child.fail("a SPLITDUPLEX link needs a direction, UP or DOWN");
      forth.push_back(direction == "DOWN" ? link.down : link.up);
      back.push_back(direction == "DOWN" ? link.up : link.down);
    }
    std::ranges::reverse(back);
    return {forth, back};
  }

  // What a route names as one end, and the host or router at which its links begin.
  std::pair<Place, Place> read_route_end(const Element& route, const std::string& side) const {
    const auto named_point = [&](const std::string& name) { return point(name); };
    if (!route.tag().ends_with("zoneroute")) {
      const Place end = route.value(side, named_point);
      return {end, end};
    }
    const Place zone = route.value(side, [&](const std::string& name) { return look_up(zones_, "zone", name)->place; });
    const Place gateway = route.value("gw_" + side, named_point);
    if (zone.zone == nullptr) route.fail(side + " must be an inner zone");
    if (!is_within(gateway, zone)) route.fail(fmt::format("gw_{} must be a host or router inside {}", side, side));
    return {zone, gateway};
  }

  void read_route(const Element& element, Zone& zone) {
    element.allow({"src", "dst", "gw_src", "gw_dst", "symmetrical"});
    const auto [source, first] = read_route_end(element, "src");
    const auto [target, last] = read_route_end(element, "dst");
    auto [forth, back] = read_route_links(element);
    const auto fail_twice = [&](const char* from, const char* to) {
      element.fail(fmt::format("the route from '{}' to '{}' is declared twice (a symmetrical route declares both ways)",
                               element.text(from), element.text(to)));
    };
    if (element.tag().starts_with("bypass")) {
      if (source != first && (is_within(source, target) || is_within(target, source))) {
        element.fail("one of the zones is inside the other");
      }
      Zone& common = *where_they_part(source, target).first.zone;
      if (!common.bypasses.try_emplace({source, target}, Hop{first, last, forth}).second) fail_twice("src", "dst");
      return;
    }
    auto* listed = dynamic_cast<ListedZone*>(&zone);
    if (listed == nullptr) element.fail("a zone with Cluster routing takes no routes");
    if (source.zone != &zone || target.zone != &zone) {
      element.fail("src and dst must be direct members of this zone; between zones, use <zoneRoute>");
    }
    if (forth.empty()) element.fail("a route needs at least one <link_ctn>");
    if (!listed->add_route(source.member, target.member, {first, last, std::move(forth)})) fail_twice("src", "dst");
    if (source != target && element.value("symmetrical", parse_yes_no, true) &&
        !listed->add_route(target.member, source.member, {last, first, std::move(back)})) {
      fail_twice("dst", "src");
    }
  }

  ZonedPlatform& platform_;
  Link loopback_;
  std::optional<LinkId> loopback_link_;
  std::unordered_map<std::string, Zone*> zones_;
  std::unordered_map<std::string, Point> points_;  // routers, and hosts outside clusters
  std::unordered_map<std::string, Duplex> links_;
  HostId tree_hosts_ = 0;
  std::int64_t cabinet_hosts_ = 0;
  int clusters_ = 0;
  const Topology* last_cluster_ = nullptr;
};

void read_config(const Element& config, std::vector<Setting>& settings) {
  for (const Element& property : config.children()) {
    if (property.tag() != "prop") refuse_tag(property, {"prop"});
    property.allow({"id", "value"});
    settings.push_back({property.text("id"), property.text("value"), property.origin()});
  }
}

}  // namespace

ConfiguredPlatform read_xml_platform(std::string_view xml, const std::string& file,
                                     std::span<const Setting> overrides) {
  const XmlFile document(xml, file);
  const Element root = document.root();
  if (root.tag() != "platform") root.fail("a SimGrid platform starts with <platform version=\"4.1\">");
  const double version = root.value("version", parse_real);
  if (version < 4) root.fail("versions before 4 are not supported; convert the file with simgrid_update_xml");
  if (version > 4.1) root.fail("versions after 4.1 are not supported");

  std::vector<Setting> settings;
  std::vector<Element> zones;
  for (const Element& child : root.children()) {
    if (child.tag() == "config") {
      read_config(child, settings);
    } else if (child.tag() == "zone" || child.tag() == "cluster") {
      zones.push_back(child);
    } else {
      refuse_tag(child, {"config", "zone", "cluster"});
    }
  }
  if (zones.empty()) root.fail("it holds no <zone> or <cluster>");
  if (zones.size() > 1) zones[1].fail("a platform holds one outermost zone or cluster; put them all in a <zone>");
  settings.insert(settings.end(), overrides.begin(), overrides.end());
  Configuration configuration = configure_smpi(settings);

  auto platform = std::make_unique<ZonedPlatform>();
  platform->name = file;
  platform->model = configuration.model;
  ZoneReader(*platform, configuration.loopback).read(zones.front());
  if (platform->host_count() == 0) root.fail("it holds no host");
  return {std::move(platform), std::move(configuration.wishes)};
}

}  // namespace tutti
