#include "platform/fabric/slurm_shapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <unordered_set>

#include "platform/host_list.hpp"
#include "platform/limits.hpp"
#include "support/error.hpp"

namespace tutti::inline platform {
namespace {

// As at the leaves of the default platform.
constexpr double assumed_oversubscription = 2;

// Numbers the hosts as they first appear.
class SlurmCabling : public Cabling {
 public:
  SwitchId add_switch(std::string name) {
    switches.push_back(std::move(name));
    return within_limit(std::ssize(switches), most_switches, "switches") - 1;
  }

  void attach(const std::string& node, SwitchId leaf) {
    const auto [known, is_new] = ids_.try_emplace(node, static_cast<HostId>(hosts.size()));
    if (is_new) hosts.push_back(node);
    within_limit(std::ssize(hosts), most_listed_hosts, "hosts");
    adapters.push_back({known->second, leaf});
  }

  Cabling finish(std::string shape, const std::string& file) {
    if (hosts.empty()) throw InputError(file, 1, "the topology names no nodes");
    kind = std::move(shape);
    return std::move(*this);
  }

 private:
  std::unordered_map<std::string, HostId> ids_;
};

// Each once, in order.
std::vector<std::string> distinct_names(const std::vector<std::string>& names) {
  std::unordered_set<std::string_view> seen;
  std::vector<std::string> distinct;
  std::ranges::copy_if(names, std::back_inserter(distinct), [&](const auto& name) { return seen.insert(name).second; });
  return distinct;
}

// One switch of the file often stands for many, so a cable is as wide as the nodes below it need.
void widen_uplinks(Cabling& cabling, const std::vector<SlurmGroup>& switches) {
  std::vector<double> leaves_of_host(cabling.hosts.size());
  for (const Cabling::Adapter& adapter : cabling.adapters) ++leaves_of_host[to_size(adapter.host)];
  std::vector<double> nodes_below(switches.size());
  for (const auto& [host, leaf, width] : cabling.adapters)
    nodes_below[to_size(leaf)] += 1 / leaves_of_host[to_size(host)];
  std::vector<std::vector<Cabling::Trunk*>> uplinks(switches.size());
  std::vector<std::size_t> children_to_come(switches.size());
  for (Cabling::Trunk& trunk : cabling.trunks) {
    uplinks[to_size(trunk.from)].push_back(&trunk);
    ++children_to_come[to_size(trunk.to)];
  }
  std::vector<std::size_t> ready;
  for (std::size_t i = 0; i < switches.size(); ++i) {
    if (children_to_come[i] == 0) ready.push_back(i);
  }
  for (std::size_t next = 0; next < ready.size(); ++next) {
    const std::size_t child = ready[next];
    for (Cabling::Trunk* trunk : uplinks[child]) {
      const double share = nodes_below[child] / static_cast<double>(uplinks[child].size());
      trunk->width = std::max(1.0, share / assumed_oversubscription);
      nodes_below[to_size(trunk->to)] += share;
      if (--children_to_come[to_size(trunk->to)] == 0) ready.push_back(to_size(trunk->to));
    }
  }
  if (ready.size() < switches.size()) {
    const SlurmGroup& stuck = switches[to_size(std::ranges::max_element(children_to_come) - children_to_come.begin())];
    throw LocatedError(
        stuck.place,
        fmt::format("the switches below '{:.80}' form a loop; list each only under its parents", stuck.name));
  }
  if (cabling.trunks.empty()) return;
  cabling.notes.emplace_back(
      "the file counts no cables, so each switch is assumed to have one uplink for every two nodes below it");
}

std::int64_t volume_of(const TorusPoint& size) { return size[0] * size[1] * size[2]; }

TorusPoint point_at(std::int64_t index, const TorusPoint& size) {
  return {index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
}

// Gives each point a switch, and returns the first.
SwitchId add_torus(const SlurmTorus& torus, SlurmCabling& cabling) {
  const auto first = static_cast<SwitchId>(cabling.switches.size());
  const TorusPoint& size = torus.size;
  const auto switch_at = [&](const TorusPoint& point) {
    return first +
           static_cast<SwitchId>(point[0] % size[0] + size[0] * (point[1] % size[1] + size[1] * (point[2] % size[2])));
  };
  within_limit(first + volume_of(size), most_switches, "switches");
  for (std::int64_t index = 0; index < volume_of(size); ++index) {
    const SwitchId here = cabling.add_switch(fmt::format("{:.80}.{}", torus.name, index));
    for (std::size_t axis = 0; axis < size.size(); ++axis) {
      TorusPoint next = point_at(index, size);
      ++next[axis];
      if (size[axis] > 1) cabling.trunks.push_back({here, switch_at(next)});
    }
  }
  for (const auto& [anchor, box, nodes] : torus.regions) {
    if (std::ssize(nodes) > volume_of(box)) {
      throw InputError(fmt::format("{} nodes do not fit into {}", nodes.size(), fmt::join(box, " x ")));
    }
    for (std::int64_t index = 0; index < std::ssize(nodes); ++index) {
      const TorusPoint inside = point_at(index, box);
      cabling.attach(nodes[to_size(index)],
                     switch_at({anchor[0] + inside[0], anchor[1] + inside[1], anchor[2] + inside[2]}));
    }
  }
  return first;
}

}  // namespace

std::vector<std::string> ListExpander::operator()(std::string_view list) {
  std::vector<std::string> names = expand_host_list(list);
  names_ = within_limit(names_ + std::ssize(names), most_cables, "names in the file's lists");
  return names;
}

Cabling tree_cabling(const std::vector<SlurmGroup>& switches, const std::string& file) {
  SlurmCabling cabling;
  std::unordered_map<std::string_view, SwitchId> ids;
  std::unordered_set<std::string_view> on_leaves;
  for (const SlurmGroup& one : switches) {
    if (!ids.emplace(one.name, cabling.add_switch(one.name)).second) {
      throw LocatedError(one.place, fmt::format("'{:.80}' is defined twice; join its lists into one", one.name));
    }
    if (one.switches.empty()) on_leaves.insert(one.nodes.begin(), one.nodes.end());
  }
  for (const SlurmGroup& one : switches) {
    const SwitchId id = ids.at(one.name);
    for (const std::string& node : distinct_names(one.nodes)) {
      // `scontrol show topology` repeats the nodes of the leaves on every switch above them.
      if (one.switches.empty() || !on_leaves.contains(node)) cabling.attach(node, id);
    }
    for (const std::string& child : distinct_names(one.switches)) {
      if (!ids.contains(child)) throw LocatedError(one.place, unknown_name("switch", child, cabling.switches));
      cabling.trunks.push_back({ids.at(child), id});
    }
  }
  widen_uplinks(cabling, switches);
  return cabling.finish("Slurm tree", file);
}

void check_block_sizes(const std::vector<std::int64_t>& sizes) {
  const auto is_no_step = [](std::int64_t smaller, std::int64_t larger) {
    return larger <= smaller || larger % smaller != 0 || !std::has_single_bit(to_size(larger / smaller));
  };
  if (std::ranges::adjacent_find(sizes, is_no_step) != sizes.end()) {
    throw InputError("each block size must be 2, 4, 8 ... times the one before it");
  }
}

Cabling block_cabling(std::vector<SlurmGroup> blocks, const std::vector<std::int64_t>& sizes, const std::string& file) {
  std::size_t first = 0;  // of the highest level so far
  for (std::size_t level = 1; blocks.size() - first > 1; ++level) {
    const std::size_t end = blocks.size();
    const std::size_t members = level < sizes.size() ? to_size(sizes[level] / sizes[level - 1]) : end - first;
    for (std::size_t i = first; i < end; ++i) {
      if ((i - first) % members == 0) {
        blocks.push_back(
            {.name = fmt::format("(blocks {}.{})", level, (i - first) / members), .place = blocks[i].place});
      }
      blocks.back().switches.push_back(blocks[i].name);
    }
    first = end;
  }
  Cabling cabling = tree_cabling(blocks, file);
  cabling.kind = "Slurm blocks";
  cabling.notes.insert(cabling.notes.begin(), "each block, and each group of blocks, is assumed to be a switch");
  return cabling;
}

Cabling ring_cabling(const std::vector<SlurmGroup>& rings, const std::string& file) {
  std::vector<SlurmTorus> toruses;
  for (const SlurmGroup& ring : rings) {
    const TorusPoint size = {std::ssize(ring.nodes), 1, 1};
    if (!ring.nodes.empty()) toruses.push_back({ring.name, size, {{.size = size, .nodes = ring.nodes}}, ring.place});
  }
  Cabling cabling = torus_cabling(toruses, file);
  cabling.kind = "Slurm rings";
  return cabling;
}

Cabling torus_cabling(const std::vector<SlurmTorus>& toruses, const std::string& file) {
  SlurmCabling cabling;
  std::vector<SwitchId> corners;
  corners.reserve(toruses.size());
  for (const SlurmTorus& torus : toruses) {
    corners.push_back(located(torus.place, [&] { return add_torus(torus, cabling); }));
  }
  cabling.notes.emplace_back("each node is assumed to have a router, with one cable to each neighbour");
  if (corners.size() > 1) {
    const SwitchId top = cabling.add_switch("(top)");
    for (const SwitchId corner : corners) cabling.trunks.push_back({corner, top});
    cabling.notes.emplace_back("one switch is assumed to join the first routers of the rings or toruses");
  }
  return cabling.finish("Slurm torus", file);
}

}  // namespace tutti::inline platform
