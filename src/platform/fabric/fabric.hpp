#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "platform/fabric/cabling.hpp"
#include "platform/topology/topology.hpp"

namespace tutti::inline platform {

// A site's network with its routes: the shortest, and among those by destination, as a subnet manager spreads them.
// Its cables are the adapters and then the trunks. Safe to share between threads.
class Fabric {
 public:
  explicit Fabric(Cabling cabling);

  // A host's adapters on one leaf are merged, since MPI libraries stripe over them.
  const Cabling& cabling() const { return cabling_; }
  Cable cable(CableId cable) const;
  // Throws InputError if there is none.
  void write_route(HostId from, HostId to, const RouteWriter& route) const;

 private:
  using Hops = std::uint16_t;
  // The parallel cables to one other switch.
  struct Neighbour {
    SwitchId id;
    std::vector<CableId> trunks;
  };
  // The hosts on the same leaves. The hops to them, from each switch, are counted when first needed.
  struct Destination {
    std::vector<SwitchId> leaves;
    mutable std::once_flag counted;
    mutable std::vector<Hops> hops;
  };

  void merge_adapters();
  void note_islands();
  const std::vector<Hops>& hops_to(HostId host) const;
  CableId first_trunk() const { return first_adapter_.back(); }

  Cabling cabling_;
  std::vector<CableId> first_adapter_;  // of each host, and one more
  std::vector<std::vector<Neighbour>> neighbours_;
  std::vector<int> parallel_number_;  // of each trunk
  std::deque<Destination> destinations_;
  std::vector<const Destination*> destination_of_;
};

// The fabric must have hosts.
std::unique_ptr<Topology> make_fabric_topology(std::shared_ptr<const Fabric> fabric);

}  // namespace tutti::inline platform
