#include "platform/regular_zone.hpp"

#include <fmt/core.h>

#include "platform/limits.hpp"

namespace tutti::inline platform {

RegularZone::RegularZone(std::string name, std::unique_ptr<Topology> topology, Wiring wiring, LinkId first_link)
    : name_(std::move(name)),
      topology_(std::move(topology)),
      wiring_(std::move(wiring)),
      first_cable_(first_link),
      first_limiter_(first_cable_ + topology_->cables * (wiring_.split_duplex ? 2 : 1)),
      first_loopback_(first_limiter_ + (wiring_.limiter ? topology_->vertices : 0)),
      backbone_(first_loopback_ + (wiring_.loopback ? topology_->hosts : 0)),
      end_link_(within_limit(backbone_ + (wiring_.backbone ? 1 : 0), most_links, "links")) {}

bool RegularZone::connect(End from, End to, std::vector<LinkId>& links) const {
  if (from.member == to.member && wiring_.loopback) {
    links.push_back(first_loopback_ + from.member);
  } else {
    topology_->write_route(
        from.member, to.member,
        {links, first_cable_, wiring_.split_duplex, wiring_.limiter ? first_limiter_ : RouteWriter::absent,
         wiring_.backbone ? backbone_ : RouteWriter::absent});
  }
  return true;
}

Link RegularZone::link(LinkId link) const {
  if (link >= backbone_) return *wiring_.backbone;
  if (link >= first_loopback_) return *wiring_.loopback;
  if (link >= first_limiter_) return *wiring_.limiter;
  const Cable cable = topology_->cable(cable_of(link));
  Link merged = cable.is_adapter ? wiring_.adapter : wiring_.trunk;
  merged.bandwidth *= cable.width;
  return merged;
}

std::string RegularZone::link_name(LinkId link, const std::function<std::string(HostId)>& host_name) const {
  const std::string scope = name_.empty() ? "" : name_ + '/';
  const auto vertex_name = [&](Vertex vertex) {
    return vertex < topology_->hosts ? host_name(vertex) : scope + topology_->switch_name(vertex);
  };
  if (link >= backbone_) return scope + "backbone";
  if (link >= first_loopback_) return fmt::format("{} {}", host_name(link - first_loopback_), wiring_.loopback_name);
  if (link >= first_limiter_) return vertex_name(link - first_limiter_) + " limiter";
  Cable cable = topology_->cable(cable_of(link));
  if (wiring_.split_duplex && (link - first_cable_) % 2 == 1) std::swap(cable.from, cable.to);
  return fmt::format("{} {} {}{}", vertex_name(cable.from), wiring_.split_duplex ? "->" : "<->", vertex_name(cable.to),
                     cable.number == 0 ? "" : fmt::format(" (cable {})", cable.number + 1));
}

}  // namespace tutti::inline platform
