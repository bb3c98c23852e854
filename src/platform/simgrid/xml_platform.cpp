#include "platform/simgrid/xml_platform.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/limits.hpp"
#include "platform/simgrid/declared_zones.hpp"
#include "platform/simgrid/route_tags.hpp"
#include "platform/simgrid/tags.hpp"
#include "platform/values.hpp"

namespace tutti::inline platform {
namespace {

// Turns tags into zones and their members.
class ZoneReader {
 public:
  ZoneReader(ZonedPlatform& platform, const Link& loopback) : platform_(platform), loopback_(loopback) {}

  void read(const Element& outermost) {
    read_member(outermost, nullptr);
    // A name may clash with that of a cluster's host which is declared later.
    for (const auto& [name, point] : declared_.points.entries()) {
      const std::optional<HostId> host = platform_.find_host(name);
      if (host && platform_.place_of(*host) != point.place) point.element.fail(declared_.points.declared_twice(name));
    }
    const std::size_t zones = declared_.zones.entries().size();
    platform_.network = clusters_ == 1 && platform_.host_count() == last_cluster_->hosts
                            ? last_cluster_->description
                            : fmt::format("{} zone{}", zones, zones == 1 ? "" : "s");
  }

 private:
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
      if (!is_route_tag(element)) {
        refuse_tag(element, {"zone", "cluster", "host", "router", "link", "route", "zoneRoute", "bypassRoute",
                             "bypassZoneRoute", "backbone", "host_link", "cabinet", "prop"});
      }
      read_route_tag(element, *zone, declared_);
    });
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
    declared_.zones.add(element.text("id"), zone);

    // What refers to names comes last, wherever it stands.
    std::vector<Element> children = element.children();
    std::ranges::stable_partition(
        children, [](const Element& child) { return !is_route_tag(child) && child.tag() != "host_link"; });
    for (const Element& child : children) read_member(child, zone);

    const auto* star = dynamic_cast<const StarZone*>(zone);
    for (const Element& child : children) {
      if (star && child.tag() == "host" && !star->spokes.contains(declared_.point(child.text("id")).member)) {
        child.fail("a host in a zone with Cluster routing needs a <host_link>");
      }
    }
  }

  void read_regular_zone(const Element& element, Zone* parent) {
    refuse_traces(element);
    ClusterTag tag = read_cluster(element, loopback_, tree_hosts_);
    RegularZone& zone = platform_.add_cluster(element.text("id"), std::move(tag.topology), tag.wiring,
                                              read_host(element), tag.names, parent);
    declared_.zones.add(element.text("id"), &zone);
    last_cluster_ = &zone.topology();
    ++clusters_;
    if (!tag.router.empty()) declared_.points.add(tag.router, {{&zone, last_cluster_->hosts}, element});
    if (tag.is_fat_tree) tree_hosts_ += last_cluster_->hosts;
  }

  void read_single_host(const Element& element, Zone& zone) {
    refuse_traces(element);
    element.allow({"id", "speed", "core", "pstate", "coordinates", "speed_file", "availability_file", "state_file"});
    check_properties(element);
    const std::string name = element.text("id");
    declared_.points.add(name, {platform_.add_host(name, read_host(element), zone), element});
  }

  void read_router(const Element& element, Zone& zone) {
    element.allow({"id", "coordinates"});
    check_properties(element);
    declared_.points.add(element.text("id"), {platform_.add_router(zone), element});
  }

  LinkId add_link(const std::string& name, const Link& link) {
    const LinkId id = platform_.add_link(name, link);
    declared_.links.add(name, {id, id});
    return id;
  }

  Declarations::Duplex add_split_link(const std::string& name, const Link& link) {
    const Declarations::Duplex both{add_link(name + "_UP", link), add_link(name + "_DOWN", link)};
    declared_.links.add(name, both);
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
    const Place host = declared_.point(element.text("id"));
    if (host.zone != &zone) element.fail("the host is in another zone");
    const StarZone::Spoke spoke{declared_.links.at(element.text("up")).up,
                                declared_.links.at(element.text("down")).down};
    if (!zone.spokes.emplace(host.member, spoke).second) element.fail("the host has a <host_link> already");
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
        declared_.points.add(name, {place, element});
        const Declarations::Duplex both = add_split_link("link_" + name, link);
        zone.spokes[place.member] = {both.up, both.down};
      }
    }
  }

  ZonedPlatform& platform_;
  Link loopback_;
  std::optional<LinkId> loopback_link_;
  Declarations declared_{platform_};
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

}  // namespace tutti::inline platform
