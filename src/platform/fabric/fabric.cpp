#include "platform/fabric/fabric.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "platform/host_list.hpp"
#include "support/error.hpp"

namespace tutti::inline platform {
namespace {

constexpr std::uint16_t unreachable = std::numeric_limits<std::uint16_t>::max();
static_assert(most_switches < unreachable);

// Of the candidates with the fewest hops, the one that the next digit of `digits` picks.
auto nearest_by_digit(const auto& candidates, const auto& hops_of, std::int64_t& digits) {
  auto least = unreachable;
  std::int64_t equals = 0;
  for (const auto& candidate : candidates) {
    if (hops_of(candidate) < least) equals = 0;
    least = std::min(least, hops_of(candidate));
    equals += hops_of(candidate) == least ? 1 : 0;
  }
  std::int64_t to_skip = digits % equals;
  digits /= equals;
  return std::ranges::find_if(candidates, [&](const auto& one) { return hops_of(one) == least && to_skip-- == 0; });
}

class FabricTopology final : public Topology {
 public:
  explicit FabricTopology(std::shared_ptr<const Fabric> fabric) : fabric_(std::move(fabric)) {
    const Cabling& cabling = fabric_->cabling();
    hosts = static_cast<HostId>(cabling.hosts.size());
    vertices = hosts + static_cast<Vertex>(cabling.switches.size());
    cables = static_cast<CableId>(cabling.adapters.size() + cabling.trunks.size());
    description = fmt::format("{} of {} switch{}", cabling.kind, vertices - hosts, vertices - hosts == 1 ? "" : "es");
  }

  void write_route(HostId from, HostId to, const RouteWriter& route) const override {
    fabric_->write_route(from, to, route);
  }
  Cable cable(CableId cable) const override { return fabric_->cable(cable); }
  std::string switch_name(Vertex vertex) const override { return fabric_->cabling().switches[to_size(vertex - hosts)]; }

 private:
  std::shared_ptr<const Fabric> fabric_;
};

}  // namespace

Fabric::Fabric(Cabling cabling) : cabling_(std::move(cabling)), neighbours_(cabling_.switches.size()) {
  merge_adapters();
  std::map<std::pair<SwitchId, SwitchId>, std::vector<CableId>> bundles;
  for (const Cabling::Trunk& trunk : cabling_.trunks) {
    std::vector<CableId>& bundle = bundles[std::minmax(trunk.from, trunk.to)];
    bundle.push_back(static_cast<CableId>(parallel_number_.size()));
    parallel_number_.push_back(static_cast<int>(bundle.size()) - 1);
  }
  for (const auto& [ends, trunks] : bundles) {
    neighbours_[to_size(ends.first)].push_back({ends.second, trunks});
    neighbours_[to_size(ends.second)].push_back({ends.first, trunks});
  }
  std::map<std::vector<SwitchId>, const Destination*> by_leaves;
  for (std::size_t host = 0; host < cabling_.hosts.size(); ++host) {
    std::vector<SwitchId> leaves;
    for (CableId adapter = first_adapter_[host]; adapter < first_adapter_[host + 1]; ++adapter) {
      leaves.push_back(cabling_.adapters[to_size(adapter)].leaf);
    }
    const Destination*& destination = by_leaves[leaves];
    if (destination == nullptr) destination = &destinations_.emplace_back(leaves);
    destination_of_.push_back(destination);
  }
  note_islands();
}

void Fabric::merge_adapters() {
  const auto ends = [](const Cabling::Adapter& adapter) { return std::pair(adapter.host, adapter.leaf); };
  std::ranges::sort(cabling_.adapters, {}, ends);
  std::vector<Cabling::Adapter> merged;
  for (const Cabling::Adapter& adapter : cabling_.adapters) {
    if (merged.empty() || merged.back().host != adapter.host)
      first_adapter_.push_back(static_cast<CableId>(merged.size()));
    if (merged.empty() || ends(merged.back()) != ends(adapter)) {
      merged.push_back(adapter);
    } else {
      merged.back().width += adapter.width;
    }
  }
  first_adapter_.push_back(static_cast<CableId>(merged.size()));
  cabling_.adapters = std::move(merged);
}

void Fabric::note_islands() {
  std::vector<std::size_t> parent(cabling_.switches.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto island_of = [&](SwitchId id) {
    std::size_t root = to_size(id);
    while (parent[root] != root) root = parent[root] = parent[parent[root]];
    return root;
  };
  for (const Cabling::Trunk& trunk : cabling_.trunks) parent[island_of(trunk.from)] = island_of(trunk.to);
  std::vector<std::size_t> sizes(parent.size());
  for (const Cabling::Adapter& adapter : cabling_.adapters) ++sizes[island_of(adapter.leaf)];
  const auto mainland = to_size(std::ranges::max_element(sizes) - sizes.begin());
  std::vector<std::string> cut_off;
  for (std::size_t host = 0; host < cabling_.hosts.size(); ++host) {
    const auto is_on_mainland = [&](SwitchId leaf) { return island_of(leaf) == mainland; };
    if (std::ranges::none_of(destination_of_[host]->leaves, is_on_mainland)) cut_off.push_back(cabling_.hosts[host]);
  }
  if (cut_off.empty()) return;
  cabling_.notes.push_back(
      fmt::format("{} cannot reach the other hosts, as no switch joins them", some_names(cut_off)));
}

const std::vector<Fabric::Hops>& Fabric::hops_to(HostId host) const {
  const Destination& destination = *destination_of_[to_size(host)];
  std::vector<Hops>& hops = destination.hops;
  std::call_once(destination.counted, [&] {
    hops.assign(neighbours_.size(), unreachable);
    std::vector<SwitchId> reached = destination.leaves;
    for (const SwitchId leaf : reached) hops[to_size(leaf)] = 0;
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const std::size_t here = to_size(reached[next]);
      for (const Neighbour& neighbour : neighbours_[here]) {
        if (hops[to_size(neighbour.id)] != unreachable) continue;
        hops[to_size(neighbour.id)] = static_cast<Hops>(hops[here] + 1);
        reached.push_back(neighbour.id);
      }
    }
  });
  return hops;
}

Cable Fabric::cable(CableId cable) const {
  const auto first_switch = static_cast<Vertex>(cabling_.hosts.size());
  if (cable < first_trunk()) {
    const auto& [host, leaf, width] = cabling_.adapters[to_size(cable)];
    return {.from = host, .to = first_switch + leaf, .is_adapter = true, .width = width};
  }
  const std::size_t trunk = to_size(cable - first_trunk());
  const auto& [from, to, width] = cabling_.trunks[trunk];
  return {.from = first_switch + from, .to = first_switch + to, .width = width, .number = parallel_number_[trunk]};
}

void Fabric::write_route(HostId from, HostId to, const RouteWriter& route) const {
  const std::vector<Hops>& hops = hops_to(to);
  const auto hops_from = [&](SwitchId id) { return hops[to_size(id)]; };
  std::int64_t digits = to;
  const std::vector<SwitchId>& first_leaves = destination_of_[to_size(from)]->leaves;
  const auto first_leaf = nearest_by_digit(first_leaves, hops_from, digits);
  SwitchId here = *first_leaf;
  if (hops_from(here) == unreachable) {
    throw InputError(fmt::format("no switches lead from '{}' to '{}'; join them, or choose other hosts with --nodelist",
                                 cabling_.hosts[to_size(from)], cabling_.hosts[to_size(to)]));
  }
  route.cross(first_adapter_[to_size(from)] + static_cast<CableId>(first_leaf - first_leaves.begin()),
              Direction::forward);
  while (hops_from(here) > 0) {
    const Neighbour& next = *nearest_by_digit(
        neighbours_[to_size(here)], [&](const Neighbour& one) { return hops_from(one.id); }, digits);
    // The digit is not used up, so that the way down spreads over parallel cables as the way up did.
    const CableId trunk = next.trunks[to_size(digits) % next.trunks.size()];
    route.cross(first_trunk() + trunk,
                cabling_.trunks[to_size(trunk)].from == here ? Direction::forward : Direction::backward);
    here = next.id;
  }
  const std::vector<SwitchId>& last_leaves = destination_of_[to_size(to)]->leaves;
  route.cross(
      first_adapter_[to_size(to)] + static_cast<CableId>(std::ranges::find(last_leaves, here) - last_leaves.begin()),
      Direction::backward);
}

std::unique_ptr<Topology> make_fabric_topology(std::shared_ptr<const Fabric> fabric) {
  return std::make_unique<FabricTopology>(std::move(fabric));
}

}  // namespace tutti::inline platform
