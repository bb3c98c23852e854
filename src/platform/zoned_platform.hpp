#pragma once

#include <memory>
#include <span>

#include "platform/host_names.hpp"
#include "platform/regular_zone.hpp"

namespace tutti::inline platform {

// A platform made of nested zones, and the means to build one. The functions that add throw InputError.
class ZonedPlatform final : public Platform {
 public:
  HostId host_count() const override { return names_.count(); }
  Host host(HostId host) const override { return block_of_host(host).host; }
  std::string host_name(HostId host) const override { return names_.name(host); }
  std::optional<HostId> find_host(std::string_view name) const override { return names_.find(name); }

  LinkId link_count() const override { return link_count_; }
  Link link(LinkId link) const override;
  std::string link_name(LinkId link) const override;

  void append_route(HostId from, HostId to, std::vector<LinkId>& links) const override;

  Place place_of(HostId host) const;
  // Those of its clusters, and its declared routers.
  std::int64_t switch_count() const { return switch_count_; }

  // The outermost zone has no parent.
  void add_zone(std::unique_ptr<Zone> zone, Zone* parent);
  Place add_host(const std::string& name, Host host, Zone& zone);
  Place add_router(Zone& zone);
  LinkId add_link(std::string name, Link link);
  // The names are those of the topology's first hosts; any further ones stay empty.
  RegularZone& add_cluster(std::string name, std::unique_ptr<Topology> topology, const Wiring& wiring, Host host,
                           std::span<const NameRange> names, Zone* parent);

 private:
  // Like hosts that are consecutive members of one zone.
  struct HostBlock {
    HostId first;
    Place place;
    Host host;
  };
  // All the links of a cluster, or else one link.
  struct LinkBlock {
    LinkId first;
    const RegularZone* cluster = nullptr;
    HostId first_host = 0;
    HostId hosts = 0;
    Link link;
    std::string name;
  };

  const HostBlock& block_of_host(HostId host) const;
  const LinkBlock& block_of_link(LinkId link) const;

  std::vector<std::unique_ptr<Zone>> zones_;
  HostNames names_;
  std::vector<HostBlock> hosts_;
  std::vector<LinkBlock> links_;
  LinkId link_count_ = 0;
  std::int64_t switch_count_ = 0;
};

}  // namespace tutti::inline platform
