#include "platform/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "platform/fabric/fabric.hpp"
#include "platform/host_matching.hpp"
#include "platform/host_names.hpp"
#include "platform/limits.hpp"
#include "platform/overrides.hpp"
#include "platform/simgrid/xml_platform.hpp"
#include "platform/source.hpp"
#include "platform/zoned_platform.hpp"
#include "support/error.hpp"

namespace tutti::inline platform {
namespace {

// A hostfile's entries, with --ppn or -np filling in the slots that it does not give. None without a hostfile.
Hostfile hostfile_of(const ClusterRequest& request) {
  if (request.hostfile.empty()) return {};
  Hostfile hostfile = load_hostfile(request.hostfile);
  std::vector<HostfileEntry>& entries = hostfile.entries;
  if (request.ranks_per_node > 0) {
    if (hostfile.gives_slots) throw InputError("the hostfile and --ppn both give the ranks on a host; give only one");
    if (request.ranks > request.ranks_per_node * std::ssize(entries)) {
      throw InputError(fmt::format("{} hosts cannot hold {} ranks at {} per node; raise --ppn or lower -np",
                                   entries.size(), request.ranks, request.ranks_per_node));
    }
    for (HostfileEntry& entry : entries) entry.slots = request.ranks_per_node;
  } else if (hostfile.is_node_list && request.ranks > 0) {
    // In blocks and evenly, as srun deals them.
    for (std::int64_t i = 0; i < std::ssize(entries); ++i) {
      entries[to_size(i)].slots = (request.ranks + std::ssize(entries) - 1 - i) / std::ssize(entries);
    }
  }
  return hostfile;
}

// `hosts` has one for each entry.
Placement listed_slots(const Hostfile& hostfile, const std::vector<HostId>& hosts, const auto& cores_of) {
  Placement slots;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const HostfileEntry& entry = hostfile.entries[i];
    const std::int64_t count = entry.slots == HostfileEntry::all_cores ? cores_of(hosts[i]) : entry.slots;
    if (std::ssize(slots) + count > most_ranks) {
      throw InputError(hostfile.name, entry.line, fmt::format("too many slots: the limit is {}", most_ranks));
    }
    slots.insert(slots.end(), to_size(count), hosts[i]);
  }
  return slots;
}

Placement slots_by_name(const Hostfile& hostfile, const Platform& platform) {
  return listed_slots(hostfile, match_named_hosts(hostfile, platform),
                      [&](HostId host) { return platform.host(host).cores; });
}

std::int64_t most_slots_of_a_host(const Hostfile& hostfile) {
  std::map<std::string_view, std::int64_t> slots;
  std::int64_t most = 0;
  for (const HostfileEntry& entry : hostfile.entries) most = std::max(most, slots[entry.host] += entry.slots);
  return most;
}

// For a machine that has no node count.
std::int64_t nodes_for_job(const Machine& machine, const ClusterRequest& request, const Placement& slots) {
  if (slots.empty() && request.ranks == 0) throw InputError("give the number of ranks with -np");
  const std::int64_t per_node = request.ranks_per_node > 0 ? request.ranks_per_node : machine.node.cores;
  std::int64_t nodes = slots.empty() ? (request.ranks - 1) / per_node + 1 : std::ranges::max(slots) + 1;
  HostNames names;
  names.add(NameRange{.prefix = machine.node.prefix, .count = most_hosts});
  for (const std::string& name : request.named_hosts)
    nodes = std::max<std::int64_t>(nodes, names.find(name).value_or(0) + 1);
  return nodes;
}

std::string note_on_assumptions(const std::vector<Setting>& assumed, const std::string& file) {
  std::string figures;
  for (const char* key :
       {"node.cores", "adapter.bandwidth", "adapter.latency", "network.bandwidth", "network.latency"}) {
    const auto figure = std::ranges::find(assumed, key, &Setting::key);
    if (figure != assumed.end()) figures += fmt::format("{} = {}, ", key, figure->value);
  }
  return fmt::format(
      "assumed, as {} does not give them: {}and the other figures of the platform '{}'; fit them with "
      "`tutti calibrate`, or use --set",
      file, figures, default_machine);
}

// Of any platform but SimGrid's. Gives it a placement only from the hostfile.
Cluster cluster_of_machine(const PlatformSource& source, std::span<const Setting> figures, const Hostfile& hostfile,
                           ClusterRequest& request) {
  Machine machine = load_machine(source, figures);
  Cluster cluster;
  cluster.grows = fixed_nodes(machine) == 0;
  cluster.fabric = machine.network.fabric;
  if (cluster.fabric) cluster.notes = cluster.fabric->cabling().notes;
  if (cluster.grows && request.ranks == 0 && request.hostfile.empty()) request.ranks = request.default_ranks;

  const bool has_site_names = machine.network.topology == TopologyKind::file;
  NumberedHosts numbered;
  if (!has_site_names && !hostfile.entries.empty()) {
    numbered = match_numbered_hosts(hostfile, machine.node.prefix, machine.node.count);
    if (!numbered.note.empty()) cluster.notes.push_back(numbered.note);
  }
  // A count of cores that is only a guess gives way to what the site's own job shows.
  const bool is_topology = source.kind == PlatformSource::Kind::topology;
  const bool guesses_cores = is_topology && std::ranges::count(figures, "node.cores", &Setting::key) == 0;
  if (guesses_cores || (cluster.grows && source.kind == PlatformSource::Kind::built_in)) {
    const std::int64_t slots = guesses_cores || !numbered.note.empty() ? most_slots_of_a_host(hostfile) : 0;
    machine.node.cores =
        std::min(std::max<std::int64_t>({machine.node.cores, request.ranks_per_node, slots}), most_cores);
  }
  if (is_topology) {
    cluster.assumed = assumed_figures(machine, figures);
    cluster.notes.push_back(note_on_assumptions(cluster.assumed, source.name));
  }

  cluster.placement = listed_slots(hostfile, numbered.hosts, [&](HostId /*host*/) { return machine.node.cores; });
  cluster.platform = make_platform(machine, cluster.grows ? nodes_for_job(machine, request, cluster.placement) : 0);
  cluster.platform->name = source.name;
  if (has_site_names) cluster.placement = slots_by_name(hostfile, *cluster.platform);
  return cluster;
}

// All the slots of the first hosts, as many hosts as the ranks need.
Placement slots_in_blocks(const Platform& platform, const ClusterRequest& request, std::vector<std::string>& notes) {
  const HostId hosts = platform.host_count();
  // Like smpirun, start one rank on each host unless told otherwise.
  const Rank per_node = request.ranks == 0 ? std::max(request.ranks_per_node, 1) : request.ranks_per_node;
  const std::int64_t capacity = std::int64_t{hosts} * per_node;
  const Rank ranks = request.ranks > 0 ? request.ranks : within_limit(capacity, most_ranks, "ranks");
  if (per_node > 0 && ranks > capacity) {
    throw InputError(
        fmt::format("{} ranks at {} per node need {} hosts, and the platform '{}' has {}; raise --ppn or lower -np",
                    ranks, per_node, (ranks - 1) / per_node + 1, platform.name, hosts));
  }
  Placement placement;
  placement.reserve(to_size(ranks));
  for (HostId host = 0; host < hosts && std::ssize(placement) < ranks; ++host) {
    const std::int64_t block = per_node > 0 ? per_node : platform.host(host).cores;
    placement.insert(placement.end(), to_size(block), host);
  }
  if (std::ssize(placement) < ranks) {
    notes.push_back(
        fmt::format("{} ranks on {} cores: placement wraps round to the first host", ranks, placement.size()));
  }
  return placement;
}

// Each host's first slot, then each one's second, and so on.
Placement dealt_by_node(const Placement& slots) {
  std::vector<HostId> hosts;
  std::map<HostId, std::size_t> unused;
  for (const HostId host : slots) {
    if (unused[host]++ == 0) hosts.push_back(host);
  }
  Placement dealt;
  while (!hosts.empty()) {
    dealt.insert(dealt.end(), hosts.begin(), hosts.end());
    for (const HostId host : hosts) --unused[host];
    std::erase_if(hosts, [&](HostId host) { return unused[host] == 0; });
  }
  return dealt;
}

// Drops the slots that are left over, or starts again at the first when all are taken.
void repeat_up_to(Placement& placement, Rank ranks) {
  const std::size_t period = placement.size();
  placement.resize(to_size(ranks));
  for (std::size_t rank = period; rank < placement.size(); ++rank) placement[rank] = placement[rank - period];
}

}  // namespace

std::string platform_text(const std::string& name) {
  const PlatformSource source = find_platform(name);
  if (source.kind != PlatformSource::Kind::topology) return source.text;
  Machine machine = load_machine(source);
  machine.network.file = std::filesystem::absolute(name).lexically_normal();
  return "# The topology file gives the wiring, and at most its rates. The other figures are assumed.\n" +
         machine_toml(machine);
}

HostId host_named(const Platform& platform, const std::string& name) {
  if (const std::optional<HostId> host = platform.find_host(name)) return *host;
  throw InputError(fmt::format("unknown host '{:.80}'; the platform '{}' has {} to {}", name, platform.name,
                               platform.host_name(0), platform.host_name(platform.host_count() - 1)));
}

Cluster load_cluster(ClusterRequest request) {
  within_limit(request.ranks, most_ranks, "ranks");
  within_limit(request.ranks_per_node, most_ranks, "ranks on a node");
  const Rank launched = request.ranks;
  if (request.universe_size > 0) {
    if (launched == 0 || launched > request.universe_size)
      throw InputError("--universe-size counts the ranks of -np too; give -np, and at least as many slots");
    request.ranks = request.universe_size;
  }
  const Overrides overrides = parse_overrides(request.overrides);
  std::vector<Setting> settings = parse_settings(request.cfg);
  settings.insert(settings.end(), overrides.simgrid.begin(), overrides.simgrid.end());
  const PlatformSource source = find_platform(request.platform);
  const Hostfile hostfile = hostfile_of(request);
  Cluster cluster;
  Wishes& wishes = cluster;
  if (source.kind == PlatformSource::Kind::xml) {
    refuse_figures(overrides.figures, source.name);
    ConfiguredPlatform loaded = read_xml_platform(source.text, source.name, settings);
    cluster.platform = std::move(loaded.platform);
    cluster.placement = slots_by_name(hostfile, *cluster.platform);
    wishes = std::move(loaded.wishes);
  } else {
    cluster = cluster_of_machine(source, overrides.figures, hostfile, request);
    Configuration configuration = configure_physical(settings, cluster.platform->model);
    cluster.platform->model = std::move(configuration.model);
    std::ranges::move(cluster.notes, std::back_inserter(configuration.wishes.notes));
    wishes = std::move(configuration.wishes);
  }
  cluster.switches = dynamic_cast<const ZonedPlatform&>(*cluster.platform).switch_count();
  cluster.platform->model.cpu_speed = request.cpu_speed;
  if (request.exact) cluster.platform->model.tolerance = 0;
  cluster.platform = scaled(scaled(std::move(cluster.platform), overrides.scale), request.scale);
  if (cluster.placement.empty()) cluster.placement = slots_in_blocks(*cluster.platform, request, cluster.notes);
  if (request.map_by == MapBy::node) cluster.placement = dealt_by_node(cluster.placement);
  if (request.ranks == 0) return cluster;
  Placement& slots = cluster.placement;
  if (request.universe_size > 0 || std::ssize(slots) < request.ranks) repeat_up_to(slots, request.ranks);
  const Rank ranks = launched > 0 ? launched : request.ranks;
  cluster.spare_slots.assign(slots.begin() + ranks, slots.end());
  slots.resize(to_size(ranks));
  return cluster;
}

}  // namespace tutti::inline platform
