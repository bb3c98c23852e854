#include "cli/cluster_options.hpp"

#include <fmt/core.h>

#include <set>

#include "platform/hostfile.hpp"
#include "platform/limits.hpp"
#include "platform/values.hpp"
#include "support/text.hpp"

namespace tutti::cli {
namespace {

Cluster load_with_placement(ClusterRequest request, const Placement& placement) {
  std::vector<Rank> ranks_on(to_size(std::ranges::max(placement)) + 1);
  for (const HostId host : placement) ++ranks_on[to_size(host)];
  request.ranks_per_node = std::ranges::max(ranks_on);
  request.ranks = within_limit(request.ranks_per_node * std::ssize(ranks_on), most_ranks, "ranks");
  Cluster cluster = load_cluster(request);
  cluster.placement = placement;
  return cluster;
}

}  // namespace

void add_host_options(CLI::App& command, std::string& hostfile) {
  command.add_option("--hostfile,--machinefile", hostfile, "The job's hosts, from a scheduler's or a launcher's file")
      ->type_name("FILE");
  const auto set_list = [&hostfile](const std::string& list) { hostfile = std::string(node_list_mark) + list; };
  command.add_option_function<std::string>("--nodelist", set_list, "The same in Slurm's form, such as 'elm[01-04]'")
      ->type_name("LIST")
      ->excludes("--hostfile");
}

void add_adjustments(CLI::App& command, ClusterRequest& request) {
  const auto set_mapping = [&request](const std::string& text) {
    const std::string name = lower_trimmed(text);
    if (name != "core" && name != "slot" && name != "node")
      throw CLI::ValidationError("--map-by", "write core or node");
    request.map_by = name == "node" ? MapBy::node : MapBy::core;
  };
  command.add_option_function<std::string>("--map-by", set_mapping, "Ranks fill nodes in blocks (default), or in turn")
      ->type_name("core|node");
  command
      .add_option("--set", request.overrides, "Change a figure of the platform, as in adapter.latency=2us; repeatable")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--cfg", request.cfg, "One of SimGrid's settings; repeatable")
      ->type_name("KEY:VALUE")
      ->allow_extra_args(false);
  command.add_flag("--exact", request.exact, "Take no short cuts in large simulations, however long they then take");
}

CLI::Option* add_count(CLI::App& command, const std::string& names, Rank& count, const std::string& help) {
  const auto check = [](const std::string& text) {
    try {
      return std::to_string(parse_whole(text, 1, most_ranks));
    } catch (const std::runtime_error& error) {
      throw CLI::ValidationError(error.what());
    }
  };
  return command.add_option(names, count, help)->transform(check);
}

void ClusterOptions::add_to(CLI::App& command) {
  add_count(command, "-n,--np", ranks, "Number of ranks (also spelled -np)")->type_name("N");
  add_count(command, "--ppn", ranks_per_node, "Ranks per node (default: a node's cores)")->type_name("K");
  add_all_but_counts_to(command);
}

void ClusterOptions::add_all_but_counts_to(CLI::App& command) {
  add_host_options(command, hostfile);
  command
      .add_option("--platform", platform,
                  "A TOML, SimGrid XML, Slurm topology or ibnetdiscover file, or infiniband (default), dragonfly, "
                  "ethernet or stampede")
      ->type_name("P");
  add_adjustments(command, *this);
}

Cluster ClusterOptions::load() const {
  static std::set<std::string> printed;
  const bool is_as_recorded = !recorded_nodes.empty() && ranks_per_node == 0 && hostfile.empty();
  Cluster cluster = is_as_recorded ? load_with_placement(*this, recorded_nodes) : load_cluster(*this);
  for (const std::string& note : cluster.notes) {
    if (!quiet && printed.insert(note).second) fmt::print(stderr, "tutti: note: {}\n", note);
  }
  return cluster;
}

}  // namespace tutti::cli
