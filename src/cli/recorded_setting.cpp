#include "cli/recorded_setting.hpp"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "platform/limits.hpp"
#include "platform/values.hpp"
#include "record/file/selector_setting.hpp"
#include "support/error.hpp"
#include "trace/simgrid/import.hpp"

namespace tutti::cli {
namespace {

std::vector<std::string> values_of(const record::Setting& setting, const std::string& option) {
  std::vector<std::string> values;
  for (auto [entry, end] = setting.options.equal_range(option); entry != end; ++entry) values.push_back(entry->second);
  return values;
}

std::string value_of(const record::Setting& setting, const std::string& option) {
  const auto found = setting.options.find(option);
  return found == setting.options.end() ? "" : found->second;
}

// Of a repeatable option, the later value wins.
void inherit_list(const record::Setting& setting, const std::string& option, std::vector<std::string>& given) {
  const std::vector<std::string> recorded = values_of(setting, option);
  given.insert(given.begin(), recorded.begin(), recorded.end());
}

std::string inherit_file(const record::Setting& setting, const std::string& option) {
  std::string path = value_of(setting, option);
  if (const auto file = setting.cluster_files.find(path); file != setting.cluster_files.end())
    carry_file(path, file->second);
  return path;
}

void inherit_cluster(const record::Setting& setting, ClusterOptions& cluster, bool has_map_by) {
  if (cluster.platform.empty()) {
    cluster.platform = value_of(setting, "platform");
    for (const auto& [path, text] : setting.cluster_files) {
      if (path != value_of(setting, "hostfile")) carry_file(path, text);  // such as the platform's topology file
    }
    inherit_list(setting, "set", cluster.overrides);
  }
  inherit_list(setting, "cfg", cluster.cfg);
  if (const std::string slots = value_of(setting, "universe-size"); !slots.empty() && cluster.universe_size == 0)
    cluster.universe_size = static_cast<Rank>(parse_whole(slots, 1, most_ranks));
  if (!has_map_by && cluster.hostfile.empty() && value_of(setting, "map-by") == "node") cluster.map_by = MapBy::node;
  if (cluster.ranks_per_node > 0 || !cluster.hostfile.empty()) return;
  cluster.hostfile = inherit_file(setting, "hostfile");
  if (!has_map_by && !setting.nodes.empty()) return void(cluster.recorded_nodes = setting.nodes);
  if (const std::string count = value_of(setting, "ppn"); !count.empty())
    cluster.ranks_per_node = static_cast<Rank>(parse_whole(count, 1, most_ranks));
}

// A vendor's parameters and variables go with its selector.
void inherit_selector(const record::Setting& setting, SelectorOptions& selector) {
  inherit_list(setting, "algorithm", selector.forced);
  if (!selector.selector.empty() || setting.options.empty()) return;
  selector.selector = value_of(setting, "selector");
  for (const auto& [path, text] : setting.selector_files) {
    const auto names_it = [&path = path](const auto& parameter) { return parameter.second == path; };
    if (std::ranges::none_of(selector.mca, names_it)) carry_file(path, text);
  }
  selector.environment = Variables(setting.environment.begin(), setting.environment.end());
  for (const std::string& parameter : values_of(setting, "mca")) {
    const std::size_t equals = parameter.find('=');
    selector.mca.insert(selector.mca.begin(), {parameter.substr(0, equals), parameter.substr(equals + 1)});
  }
}

void inherit_computation(const record::Setting& setting, RunOptions& options) {
  const std::string compute = value_of(setting, "compute");
  if (compute == "off" && options.compute == "measured")
    throw InputError("the run was recorded with --compute off, so the recording holds no computation");
  if (options.compute.empty()) options.compute = compute;
  double speed = 0;
  if (!options.has_cpu_speed && absl::SimpleAtod(value_of(setting, "cpu-speed"), &speed) && speed > 0)
    options.cluster.cpu_speed = speed;
}

}  // namespace

void describe_options(const RunOptions& options, bool with_computation, record::Setting& setting) {
  const auto add = [&](const std::string& option, const std::string& value) {
    if (!value.empty()) setting.options.emplace(option, value);
  };
  const ClusterOptions& cluster = options.cluster;
  add("platform", cluster.platform);
  add("hostfile", cluster.hostfile);
  if (cluster.ranks_per_node > 0) add("ppn", std::to_string(cluster.ranks_per_node));
  if (cluster.universe_size > 0) add("universe-size", std::to_string(cluster.universe_size));
  for (const std::string& value : cluster.cfg) add("cfg", value);
  for (const std::string& value : cluster.overrides) add("set", value);
  if (cluster.map_by == MapBy::node) add("map-by", "node");
  add("cpu-speed", fmt::format("{}", cluster.cpu_speed));
  add("compute", with_computation ? "measured" : "off");
  setting.nodes = cluster.recorded_nodes;

  record::describe_selector(options.selector.real_mpi_settings(), setting);
}

bool has_only_declared_work(const record::Recording& recording) {
  return value_of(recording.setting(), "compute") == "off";
}

record::Recording open_for_replay(const std::string& path, RunOptions& options) {
  const bool is_trace = !record::is_recording(path);
  record::Recording recording = is_trace ? trace::import_trace(trace::read_trace(path)) : record::Recording::open(path);
  if (options.cluster.ranks != 0 && options.cluster.ranks != recording.launched_ranks()) {
    throw InputError(fmt::format("the {} has {} ranks, not {}; leave out -np", is_trace ? "trace" : "recording",
                                 recording.launched_ranks(), options.cluster.ranks));
  }
  options.cluster.ranks = recording.launched_ranks();
  inherit_cluster(recording.setting(), options.cluster, options.has_map_by);
  inherit_selector(recording.setting(), options.selector);
  inherit_computation(recording.setting(), options);
  return recording;
}

}  // namespace tutti::cli
