#include "platform/simgrid/route_tags.hpp"

#include <algorithm>

#include "platform/simgrid/declared_zones.hpp"
#include "platform/simgrid/tags.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

// The two directions of a route's links.
std::pair<std::vector<LinkId>, std::vector<LinkId>> read_route_links(const Element& route,
                                                                     const Declarations& declared) {
  std::vector<LinkId> forth;
  std::vector<LinkId> back;
  for (const Element& child : route.children()) {
    if (child.tag() != "link_ctn") refuse_tag(child, {"link_ctn"});
    child.allow({"id", "direction"});
    const Declarations::Duplex link =
        child.value("id", [&](const std::string& name) { return declared.links.at(name); });
    const std::string direction = child.word("direction", {"NONE", "UP", "DOWN"});
    if (link.up != link.down && direction == "NONE") child.fail("a SPLITDUPLEX link needs a direction, UP or DOWN");
    forth.push_back(direction == "DOWN" ? link.down : link.up);
    back.push_back(direction == "DOWN" ? link.up : link.down);
  }
  std::ranges::reverse(back);
  return {forth, back};
}

// What a route names as one end, and the host or router at which its links begin.
std::pair<Place, Place> read_route_end(const Element& route, const std::string& side, const Declarations& declared) {
  const auto named_point = [&](const std::string& name) { return declared.point(name); };
  if (!route.tag().ends_with("zoneroute")) {
    const Place end = route.value(side, named_point);
    return {end, end};
  }
  const Place zone = route.value(side, [&](const std::string& name) { return declared.zones.at(name)->place; });
  const Place gateway = route.value("gw_" + side, named_point);
  if (zone.zone == nullptr) route.fail(side + " must be an inner zone");
  if (!is_within(gateway, zone)) route.fail(fmt::format("gw_{} must be a host or router inside {}", side, side));
  return {zone, gateway};
}

}  // namespace

bool is_route_tag(const Element& element) {
  const std::string tag = element.tag();
  return tag == "route" || tag == "zoneroute" || tag == "bypassroute" || tag == "bypasszoneroute";
}

void read_route_tag(const Element& element, Zone& zone, const Declarations& declared) {
  element.allow({"src", "dst", "gw_src", "gw_dst", "symmetrical"});
  const auto [source, first] = read_route_end(element, "src", declared);
  const auto [target, last] = read_route_end(element, "dst", declared);
  auto [forth, back] = read_route_links(element, declared);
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

}  // namespace tutti::inline platform
