#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "cli/cluster_options.hpp"
#include "platform/fabric/fabric.hpp"
#include "platform/machine.hpp"
#include "platform/summary.hpp"
#include "platform/values.hpp"
#include "support/table.hpp"

namespace tutti::cli {
namespace {

struct PlatformOptions {
  ClusterOptions cluster;
  std::vector<std::string> route;
  bool json = false;
  bool source = false;
};

void print_platform_json(const nlohmann::ordered_json& value) {
  fmt::print("{}\n", value.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace));
}

const char* sharing_name(const Link& link) { return link.sharing == Sharing::fatpipe ? "fatpipe" : "shared"; }

nlohmann::ordered_json link_json(const Link& link) {
  return {{"bandwidth", link.bandwidth}, {"latency", link.latency}, {"sharing", sharing_name(link)}};
}

Table link_table(const std::string& first_heading) {
  return Table({first_heading, ">bandwidth", ">latency", "sharing"});
}

void add_link_row(Table& table, const std::string& label, const Link& link) {
  table.add_row({label, bandwidth_text(link.bandwidth), duration_text(link.latency), sharing_name(link)});
}

void list_built_in_platforms(bool as_json) {
  auto list = nlohmann::ordered_json::array();
  Table table({"platform", "nodes", ">cores", "description"});
  for (const EmbeddedFile& file : built_in_machines()) {
    const std::string name(file.name);
    const Machine machine = read_machine(file.text, name);
    list.push_back({{"name", name}, {"description", machine.description}});
    table.add_row({name == default_machine ? name + " (default)" : name,
                   machine.node.count > 0 ? std::to_string(machine.node.count) : "as needed",
                   std::to_string(machine.node.cores), machine.description});
  }
  as_json ? print_platform_json(list) : fmt::print("{}", table.text());
}

void show_route(const Platform& platform, const std::vector<std::string>& ends, bool as_json) {
  std::vector<LinkId> route;
  const HostId from = host_named(platform, ends[0]);
  platform.append_route(from, host_named(platform, ends[1]), route);
  Link whole{.bandwidth = std::numeric_limits<BytesPerSecond>::max()};
  auto links = nlohmann::ordered_json::array();
  Table table = link_table("link");
  for (const LinkId id : route) {
    const Link link = platform.link(id);
    whole = {std::min(whole.bandwidth, link.bandwidth), whole.latency + link.latency};
    links.push_back({{"name", platform.link_name(id)}});
    links.back().update(link_json(link));
    add_link_row(table, platform.link_name(id), link);
  }
  if (as_json) {
    print_platform_json({{"from", ends[0]},
                         {"to", ends[1]},
                         {"bandwidth", whole.bandwidth},
                         {"latency", whole.latency},
                         {"route", links}});
    return;
  }
  fmt::print("{} to {}: {} link{}, {}, {}\n\n{}", ends[0], ends[1], route.size(), route.size() == 1 ? "" : "s",
             bandwidth_text(whole.bandwidth), duration_text(whole.latency), table.text());
}

void show_summary(const Cluster& cluster, bool as_json) {
  constexpr std::size_t most_rows = 12;
  const Platform& platform = *cluster.platform;
  const PlatformSummary summary = summarise(platform);
  if (as_json) {
    nlohmann::ordered_json result = {{"name", platform.name},
                                     {"description", platform.description},
                                     {"network", platform.network},
                                     {"hosts", platform.host_count()},
                                     {"switches", cluster.switches},
                                     {"cores", summary.cores},
                                     {"links", platform.link_count()},
                                     {"grows", cluster.grows},
                                     {"eager_below", platform.model.calls.eager_below},
                                     {"buffered_below", platform.model.calls.buffered_below},
                                     {"notes", cluster.notes}};
    if (cluster.fabric) result["cables_between_switches"] = cluster.fabric->cabling().trunks.size();
    for (const Setting& figure : cluster.assumed) result["assumed"][figure.key] = figure.value;
    for (const auto& [host, count, first] : summary.hosts) {
      result["host_kinds"].push_back({{"count", count},
                                      {"first", platform.host_name(first)},
                                      {"cores", host.cores},
                                      {"flops_per_second", host.flops_per_second}});
    }
    for (const auto& [link, count] : summary.links) {
      result["link_kinds"].push_back(link_json(link));
      result["link_kinds"].back()["count"] = count;
    }
    print_platform_json(result);
    return;
  }
  fmt::print("{}{}{}\n", platform.name, platform.description.empty() ? "" : ": ", platform.description);
  fmt::print("{} hosts, {} cores, {} links; {}\n", platform.host_count(), summary.cores, platform.link_count(),
             platform.network);
  if (cluster.grows) fmt::print("It grows with the job, and is shown for {} ranks.\n", cluster.placement.size());
  fmt::print("A send of {} bytes or more waits for its receive.\n", platform.model.calls.buffered_below);

  Table hosts({">hosts", ">cores", ">speed", "first"});
  for (const auto& [host, count, first] : summary.hosts | std::views::take(most_rows)) {
    hosts.add_row({std::to_string(count), std::to_string(host.cores), speed_text(host.flops_per_second),
                   platform.host_name(first)});
  }
  Table links = link_table(">links");
  for (const auto& [link, count] : summary.links | std::views::take(most_rows))
    add_link_row(links, std::to_string(count), link);
  for (const auto& [table, kinds] :
       {std::pair(&hosts, summary.hosts.size()), std::pair(&links, summary.links.size())}) {
    fmt::print("\n{}", table->text());
    if (kinds > most_rows) fmt::print("and {} more kinds; --json lists all\n", kinds - most_rows);
  }
  Table assumed({"assumed", "value"});
  for (const Setting& figure : cluster.assumed) assumed.add_row({figure.key, figure.value});
  if (!cluster.assumed.empty()) fmt::print("\n{}", assumed.text());
}

int describe_platform(PlatformOptions options) {
  constexpr Rank ranks_shown = 65536;
  ClusterOptions& request = options.cluster;
  const bool describes_cluster = !request.platform.empty() || request.ranks > 0 || request.ranks_per_node > 0 ||
                                 !request.hostfile.empty() || !request.cfg.empty() || !request.overrides.empty();
  if (!describes_cluster && options.route.empty() && !options.source) {
    list_built_in_platforms(options.json);
    return 0;
  }
  if (options.source) {
    fmt::print("{}", platform_text(request.platform));
    return 0;
  }
  request.default_ranks = ranks_shown;
  request.named_hosts = options.route;
  const Cluster cluster = request.load();
  if (!options.route.empty()) {
    show_route(*cluster.platform, options.route, options.json);
    return 0;
  }
  // A fabric has noted its own gaps.
  if (const std::string gap = cluster.fabric ? "" : missing_route(*cluster.platform); !gap.empty())
    fmt::print(stderr, "tutti: note: {}\n", gap);
  show_summary(cluster, options.json);
  return 0;
}

const Command platform_command(
    "platform", "Check and summarise a platform, or show a route; alone, list the built-in ones",
    "tutti platform platforms/fat-tree-1024.xml --route n0 n1023", [](CLI::App& command) -> Command::Action {
      auto options = std::make_shared<PlatformOptions>();
      options->cluster.add_to(command);
      command.add_option("FILE", options->cluster.platform, "As for --platform")->excludes("--platform");
      command.add_option("--route", options->route, "Show the links from one host to another")
          ->type_size(2)
          ->expected(1)
          ->allow_extra_args(false)
          ->type_name("FROM TO");
      command.add_flag("--json", options->json, "Print JSON");
      command
          .add_flag("--source", options->source,
                    "Print a built-in platform or a topology file as TOML, as a start for your own")
          ->excludes("--route", "--json", "--set");
      return [options] { return describe_platform(*options); };
    });

}  // namespace
}  // namespace tutti::cli
