#include "platform/limits.hpp"
#include "platform/topology/topology.hpp"

namespace tutti::inline platform {
namespace {

class Flat final : public Topology {
 public:
  explicit Flat(std::int64_t host_count) {
    description = "one switch";
    cables = hosts = within_limit(host_count, most_hosts, "hosts");
    vertices = hosts + 1;
  }

  void write_route(HostId from, HostId to, const RouteWriter& route) const override {
    if (from < hosts) {
      route.pass(from);
      route.cross(from, Direction::forward);
    }
    route.cross_backbone();
    // No link is listed twice.
    if (to < hosts && (to != from || route.split_duplex)) route.cross(to, Direction::backward);
    if (to < hosts && to != from) route.pass(to);
  }

  Cable cable(CableId cable) const override { return {.from = cable, .to = hosts, .is_adapter = true}; }
  std::string switch_name(Vertex /*vertex*/) const override { return "switch"; }
};

}  // namespace

std::unique_ptr<Topology> make_flat(std::int64_t hosts) { return std::make_unique<Flat>(hosts); }

}  // namespace tutti::inline platform
