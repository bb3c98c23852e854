#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "platform/topology/topology.hpp"
#include "platform/zone.hpp"

namespace tutti::inline platform {

// The links of a regular network.
struct Wiring {
  Link adapter;  // between a host and the network
  Link trunk;    // any other cable
  bool split_duplex = true;
  std::optional<Link> limiter;   // one for each host and switch, crossed by all that passes it
  std::optional<Link> loopback;  // one for each host: its whole route to itself
  std::optional<Link> backbone;  // of a flat network
  std::string loopback_name = "loopback";
};

// A topology and its links, which are numbered from `first_link`. Its members are the topology's vertices.
class RegularZone final : public Zone {
 public:
  RegularZone(std::string name, std::unique_ptr<Topology> topology, Wiring wiring, LinkId first_link);

  bool connect(End from, End to, std::vector<LinkId>& links) const override;

  const Topology& topology() const { return *topology_; }
  LinkId end_link() const { return end_link_; }
  Link link(LinkId link) const;
  std::string link_name(LinkId link, const std::function<std::string(HostId)>& host_name) const;

 private:
  CableId cable_of(LinkId link) const { return (link - first_cable_) / (wiring_.split_duplex ? 2 : 1); }

  std::string name_;
  std::unique_ptr<Topology> topology_;
  Wiring wiring_;
  LinkId first_cable_;
  LinkId first_limiter_;
  LinkId first_loopback_;
  LinkId backbone_;
  LinkId end_link_;
};

}  // namespace tutti::inline platform
