#include "platform/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "platform/host_names.hpp"
#include "platform/hostfile.hpp"
#include "platform/limits.hpp"
#include "platform/machine.hpp"
#include "platform/overrides.hpp"
#include "platform/simgrid/xml_platform.hpp"
#include "support/carried_files.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

struct PlatformSource {
  std::string name;
  std::string text;
  bool is_built_in = false;

  bool is_xml() const { return trimmed(text.substr(0, 4 * KiB)).starts_with('<') || name.ends_with(".xml"); }
};

// A built-in name wins over a file of that name, which is often the program itself.
PlatformSource find_platform(const std::string& given) {
  const std::string name = given.empty() ? std::string(default_machine) : given;
  std::vector<std::string> built_in;
  for (const EmbeddedFile& file : built_in_machines()) {
    if (file.name == lower_trimmed(name)) return {std::string(file.name), std::string(file.text), true};
    built_in.emplace_back(file.name);
  }
  if (name.find_first_of("./") == std::string::npos && !file_exists(name)) {
    throw InputError(unknown_name("platform", name, built_in));
  }
  if (name.ends_with(".so"))
    throw InputError("a platform in a shared library is not supported; give an XML or TOML file");
  return {name, read_text_file(name, "platform", largest_platform_file)};
}

std::vector<HostId> hostfile_slots(const ClusterRequest& request,
                                   const std::function<HostId(const std::string&)>& find_host) {
  if (request.hostfile.empty()) return {};
  return read_hostfile(read_text_file(request.hostfile, "hostfile", largest_platform_file), request.hostfile,
                       find_host);
}

// Sizes a machine that has no node count for the job, and returns the hostfile's slots.
std::vector<HostId> fit_to_job(Machine& machine, const ClusterRequest& request) {
  HostNames names;
  names.add(NameRange{.prefix = machine.node.prefix, .count = most_hosts});
  const auto find_host = [&](const std::string& name) {
    if (const std::optional<HostId> host = names.find(name)) return *host;
    throw InputError(
        fmt::format("unknown host '{:.80}'; this platform has {}, {} and so on", name, names.name(0), names.name(1)));
  };
  std::vector<HostId> slots = hostfile_slots(request, find_host);
  if (slots.empty() && request.ranks == 0) throw InputError("give the number of ranks with -np");
  const std::int64_t per_node = request.ranks_per_node > 0 ? request.ranks_per_node : machine.node.cores;
  machine.node.count = slots.empty() ? (request.ranks - 1) / per_node + 1 : std::ranges::max(slots) + 1;
  for (const std::string& name : request.named_hosts) {
    machine.node.count = std::max<std::int64_t>(machine.node.count, find_host(name) + 1);
  }
  return slots;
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

std::string platform_text(const std::string& name) { return find_platform(name).text; }

HostId host_named(const Platform& platform, const std::string& name) {
  if (const std::optional<HostId> host = platform.find_host(name)) return *host;
  throw InputError(fmt::format("unknown host '{:.80}'; the platform '{}' has {} to {}", name, platform.name,
                               platform.host_name(0), platform.host_name(platform.host_count() - 1)));
}

Cluster load_cluster(ClusterRequest request) {
  within_limit(request.ranks, most_ranks, "ranks");
  within_limit(request.ranks_per_node, most_ranks, "ranks on a node");
  if (!request.hostfile.empty() && request.ranks_per_node > 0) {
    throw InputError("--hostfile and --ppn both place the ranks; give only one");
  }
  const Overrides overrides = parse_overrides(request.overrides);
  std::vector<Setting> settings = parse_settings(request.cfg);
  settings.insert(settings.end(), overrides.simgrid.begin(), overrides.simgrid.end());
  const PlatformSource source = find_platform(request.platform);
  Cluster cluster;
  Wishes& wishes = cluster;
  if (source.is_xml()) {
    refuse_figures(overrides.figures, source.name);
    ConfiguredPlatform loaded = read_xml_platform(source.text, source.name, settings);
    cluster.platform = std::move(loaded.platform);
    wishes = std::move(loaded.wishes);
  } else {
    Machine machine = read_machine_with(overrides.figures, source.text, source.name);
    cluster.grows = machine.node.count == 0;
    if (cluster.grows && request.ranks == 0 && request.hostfile.empty()) request.ranks = request.default_ranks;
    if (cluster.grows && source.is_built_in) {
      machine.node.cores = std::clamp<std::int64_t>(request.ranks_per_node, machine.node.cores, most_cores);
    }
    if (cluster.grows) cluster.placement = fit_to_job(machine, request);
    cluster.platform = make_platform(machine, machine.node.count);
    cluster.platform->name = source.name;
    Configuration configuration = configure_physical(settings, cluster.platform->model);
    cluster.platform->model = std::move(configuration.model);
    wishes = std::move(configuration.wishes);
  }
  cluster.platform->model.cpu_speed = request.cpu_speed;
  if (request.exact) cluster.platform->model.tolerance = 0;
  cluster.platform = scaled(scaled(std::move(cluster.platform), overrides.scale), request.scale);
  if (!cluster.grows)
    cluster.placement = hostfile_slots(request, std::bind_front(host_named, std::cref(*cluster.platform)));
  if (cluster.placement.empty()) cluster.placement = slots_in_blocks(*cluster.platform, request, cluster.notes);
  if (request.map_by == MapBy::node) cluster.placement = dealt_by_node(cluster.placement);
  if (request.ranks > 0) repeat_up_to(cluster.placement, request.ranks);
  return cluster;
}

}  // namespace tutti::inline platform
