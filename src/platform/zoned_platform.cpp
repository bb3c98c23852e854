#include "platform/zoned_platform.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/limits.hpp"
#include "support/error.hpp"

namespace tutti::inline platform {

const ZonedPlatform::HostBlock& ZonedPlatform::block_of_host(HostId host) const {
  return *--std::ranges::upper_bound(hosts_, host, {}, &HostBlock::first);
}

const ZonedPlatform::LinkBlock& ZonedPlatform::block_of_link(LinkId link) const {
  return *--std::ranges::upper_bound(links_, link, {}, &LinkBlock::first);
}

Place ZonedPlatform::place_of(HostId host) const {
  const HostBlock& block = block_of_host(host);
  return {block.place.zone, block.place.member + host - block.first};
}

Link ZonedPlatform::link(LinkId link) const {
  const LinkBlock& block = block_of_link(link);
  return block.cluster ? block.cluster->link(link) : block.link;
}

std::string ZonedPlatform::link_name(LinkId link) const {
  const LinkBlock& block = block_of_link(link);
  if (block.cluster == nullptr) return block.name;
  return block.cluster->link_name(link, [&](HostId host) {
    return host < block.hosts ? host_name(block.first_host + host) : fmt::format("vacant{}", host);
  });
}

void ZonedPlatform::append_route(HostId from, HostId to, std::vector<LinkId>& links) const {
  if (!find_route(place_of(from), place_of(to), links)) {
    throw InputError(fmt::format("the platform '{}' has no route from '{}' to '{}'; declare one", name, host_name(from),
                                 host_name(to)));
  }
}

void ZonedPlatform::add_zone(std::unique_ptr<Zone> zone, Zone* parent) {
  if (parent != nullptr) {
    zone->place = parent->add_member();
    zone->depth = within_limit(parent->depth + 2, deepest_zone, "levels of nested zones") - 1;
  }
  zones_.push_back(std::move(zone));
}

Place ZonedPlatform::add_host(const std::string& name, Host host, Zone& zone) {
  const HostId id = host_count();
  names_.add(name);
  return hosts_.emplace_back(HostBlock{id, zone.add_member(), host}).place;
}

Place ZonedPlatform::add_router(Zone& zone) {
  ++switch_count_;
  return zone.add_member();
}

LinkId ZonedPlatform::add_link(std::string name, Link link) {
  links_.push_back({.first = link_count_, .link = link, .name = std::move(name)});
  link_count_ = within_limit(link_count_ + 1, most_links, "links");
  return link_count_ - 1;
}

RegularZone& ZonedPlatform::add_cluster(std::string name, std::unique_ptr<Topology> topology, const Wiring& wiring,
                                        Host host, std::span<const NameRange> names, Zone* parent) {
  auto owned = std::make_unique<RegularZone>(std::move(name), std::move(topology), wiring, link_count_);
  RegularZone& cluster = *owned;
  add_zone(std::move(owned), parent);
  const HostId first_host = host_count();
  for (const NameRange& range : names) names_.add(range);
  hosts_.push_back({first_host, {&cluster, 0}, host});
  links_.push_back({link_count_, &cluster, first_host, host_count() - first_host});
  link_count_ = cluster.end_link();
  switch_count_ += cluster.topology().vertices - cluster.topology().hosts;
  return cluster;
}

}  // namespace tutti::inline platform
