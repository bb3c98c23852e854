#include "calibrate/import/launch.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "platform/host_list.hpp"
#include "platform/limits.hpp"
#include "select/vendors/mvapich2/mvapich2.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::calibrate {
namespace {

using LaunchSettings = std::map<std::string, std::string>;

constexpr std::int64_t most_settings = 256;

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string program_name(const std::string& word) { return lower_trimmed(word.substr(word.rfind('/') + 1)); }

// 0 for anything else, such as a variable that was not expanded.
Rank count_in(std::string_view text) {
  const std::int64_t count = whole_number(text).value_or(0);
  return count <= most_ranks ? static_cast<Rank>(count) : 0;
}

std::string setting_name(const std::string& variable) {
  constexpr std::array<std::pair<std::string_view, const char*>, 3> spellings = {
      {{"ompi_mca_", ""}, {"mpich_", "mpir_cvar_"}, {"mpir_param_", "mpir_cvar_"}}};
  std::string name = lower_trimmed(variable);
  for (const auto& [prefix, usual] : spellings) {
    if (name.starts_with(prefix)) return usual + name.substr(prefix.size());
  }
  return name;
}

// Ignores a variable that has no bearing on algorithms.
void set_setting(LaunchSettings& settings, const std::string& variable, const std::string& value) {
  const std::string name = setting_name(variable);
  const auto starts_it = [&](std::string_view start) { return name.starts_with(start); };
  const bool bears =
      std::ranges::any_of(std::array{"coll_tuned_", "coll_hcoll_enable", "i_mpi_adjust_", "mv2_inter_", "mv2_alltoall"},
                          starts_it) ||
      ((starts_it("mpir_cvar_") || starts_it("mvp_")) &&
       (name.ends_with("_intra_algorithm") || name.ends_with("_json_file")));
  if (!bears) return;
  settings[name.substr(0, longest_name)] = lower_trimmed(value.substr(0, longest_name));
  within_limit(std::ssize(settings), most_settings, "settings of the MPI library");
}

// From NAME=VALUE.
void assign_setting(LaunchSettings& settings, const std::string& word) {
  const std::size_t sign = word.find('=');
  if (sign != std::string::npos) set_setting(settings, word.substr(0, sign), word.substr(sign + 1));
}

std::optional<Collective> collective_of_program(std::string_view name) {
  constexpr std::string_view start = "osu_";
  if (!name.starts_with(start)) return std::nullopt;
  const auto* known = std::ranges::find(collective_names, name.substr(start.size()));
  return known == collective_names.end() ? std::nullopt
                                         : std::optional(all_collectives[to_size(known - collective_names.begin())]);
}

// A job's name or its output file may start like a benchmark too, so one that times a collective is preferred.
std::size_t find_benchmark(std::span<const std::string> words, std::size_t from) {
  std::size_t first = words.size();
  for (std::size_t i = from; i < words.size(); ++i) {
    const std::string name = words[i].starts_with('-') ? "" : program_name(words[i]);
    if (collective_of_program(name) || name.starts_with("imb-")) return i;
    if (name.starts_with("osu_")) first = std::min(first, i);
  }
  return first;
}

// None if the list is faulty, since a log also shows commands that failed.
std::vector<std::string> listed_hosts(const std::string& list) try {
  return expand_host_list(list);
} catch (const InputError&) {
  return {};
}

// From a:8,b:8, a,b or n[1-4]. Open MPI also takes a name once for each rank.
void read_host_option(const std::string& list, JobFacts& job) {
  if (absl::StrContains(list, '/')) return;  // a file
  std::map<std::string, std::int64_t> slots;
  for (const std::string& host : listed_hosts(list)) {
    const std::size_t colon = host.find(':');
    slots[host.substr(0, colon)] += colon == std::string::npos ? 1 : count_in(host.substr(colon + 1));
  }
  if (slots.empty()) return;
  job.nodes = within_limit(std::ssize(slots), most_hosts, "hosts");
  const std::int64_t each = slots.begin()->second;
  if (each > 1 && job.ranks_per_node == 0) job.ranks_per_node = within_limit(each, most_ranks, "slots");
}

void read_mapping(const std::string& policy, Launch& launch) {
  const std::vector<std::string> parts = trimmed_parts(lower_trimmed(policy), ":");
  launch.is_cyclic = parts[0] == "node" || parts[0] == "cyclic";
  if (parts.size() > 2 && parts[0] == "ppr" && parts[2] == "node") launch.job.ranks_per_node = count_in(parts[1]);
}

// The launchers disagree on -N, -c and -m.
void read_options(std::span<const std::string> words, bool is_slurm, Launch& launch) {
  const auto word_at = [&](std::size_t i) { return i < words.size() ? words[i] : std::string(); };
  bool is_past_launcher = false;  // whose options a wrapper's would be taken for
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    is_past_launcher |=
        is_any_of(program_name(word), {"apptainer", "likwid-pin", "nice", "numactl", "singularity", "taskset"});
    for (const std::string& part :
         word.starts_with("--export=") ? split_fields(word.substr(word.find('=') + 1), ",") : std::vector{word}) {
      assign_setting(launch.settings, part);
    }
    const std::size_t start = word.find_first_not_of('-');
    if (start == 0 || start == std::string::npos || is_past_launcher) continue;
    const std::size_t end = word.find_first_of("=0123456789");
    const std::string option = word.substr(start, end - start);
    const std::string value = end == std::string::npos ? word_at(i + 1) : word.substr(end + (word[end] == '=' ? 1 : 0));
    if (is_any_of(option, {"n", "np", "ntasks"}) || (option == "c" && !is_slurm)) {
      launch.job.ranks = count_in(value);
    } else if (is_slurm && is_any_of(option, {"N", "nodes"})) {
      const std::vector<std::string> bounds = trimmed_parts(value, "-");
      launch.job.nodes = bounds.front() == bounds.back() ? count_in(bounds.front()) : 0;
    } else if (is_any_of(option, {"N", "ppn", "npernode", "perhost", "ntasks-per-node", "tasks-per-node"})) {
      launch.job.ranks_per_node = count_in(value);
    } else if (option == "pernode") {
      launch.job.ranks_per_node = 1;
    } else if (is_any_of(option, {"map-by", "distribution"}) || (option == "m" && is_slurm)) {
      read_mapping(value, launch);
    } else if (is_any_of(option, {"H", "host", "hosts"}) ||
               (is_slurm && is_any_of(option, {"w", "nodelist"}) && launch.job.nodes == 0)) {
      read_host_option(value, launch.job);
    } else if (is_any_of(option, {"mca", "gmca", "omca", "env", "genv"}) && !absl::StrContains(value, '=')) {
      set_setting(launch.settings, value, word_at(i + 2));
    }
  }
}

// PBS's select=4:mpiprocs=8 and nodes=4:ppn=8, and LSF's -n 32 and span[ptile=8].
void read_resources(const std::string& line, JobFacts& job) {
  const std::vector<std::string> words = split_fields(line, " \t\"'=:,[]");
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& key = words[i - 1];
    if (is_any_of(key, {"select", "nodes", "-nnodes"}) && whole_number(words[i])) job.nodes = count_in(words[i]);
    if (is_any_of(key, {"mpiprocs", "ppn", "ptile"})) job.ranks_per_node = count_in(words[i]);
    if (key == "-n" && words[0] == "#BSUB") job.ranks = count_in(words[i]);
  }
}

// Such as "(segment=8192)". Zero is Open MPI's own default.
std::string tuned_parameters(const LaunchSettings& settings, const std::string& variable) {
  std::vector<std::string> parameters;
  for (const auto& [name, suffix] : {std::pair("segment", "_segmentsize"), std::pair("fanout", "_chain_fanout"),
                                     std::pair("radix", "_knomial_radix"), std::pair("window", "_max_requests")}) {
    const auto given = settings.find(variable + suffix);
    if (given != settings.end() && given->second != "0")
      parameters.push_back(fmt::format("{}={}", name, given->second));
  }
  return parameters.empty() ? "" : fmt::format("({})", fmt::join(parameters, ","));
}

}  // namespace

std::optional<Launch> ShellEchoes::read(const std::string& line) {
  const std::vector<std::string> words = split_fields(absl::StrReplaceAll(line, {{"\"", ""}, {"'", ""}}), " \t");
  if (words.empty()) return std::nullopt;
  if (words[0] == "#SBATCH") {
    Launch batch{.job = allocation_};
    read_options(words, true, batch);
    allocation_ = batch.job;
    return std::nullopt;
  }
  if (is_any_of(words[0], {"#PBS", "#BSUB"})) {
    read_resources(line, allocation_);
    return std::nullopt;
  }
  const auto is_launcher = [](const std::string& word) {
    const std::string name = program_name(word);
    return is_any_of(name.substr(0, name.find('.')),
                     {"mpirun", "mpiexec", "mpirun_rsh", "orterun", "prterun", "srun", "aprun", "ibrun", "flux"});
  };
  const auto launcher = to_size(std::ranges::find_if(words, is_launcher) - words.begin());
  if (launcher == words.size()) {
    read_assignments(words, line.starts_with('+'));
    return std::nullopt;
  }
  const std::size_t program = find_benchmark(words, launcher);
  std::optional<Launch> launch;
  if (program < words.size()) launch = read_command(words, launcher, program);
  for_next_command_.clear();
  return launch;
}

// `set -x` shows "NAME=VALUE command" on two lines, and such a variable lasts for that one command.
void ShellEchoes::read_assignments(std::span<const std::string> words, bool is_traced) {
  const bool exports = std::ranges::count(words, "export") > 0;
  const bool unsets = std::ranges::count(words, "unset") > 0;
  if (words[0].starts_with('#') && (exports || unsets)) return;
  for (const std::string& word : words) {
    const std::string variable = word.substr(0, word.find('='));
    if (unsets) exported_.erase(setting_name(variable));
    if (variable == word) continue;
    const bool lasts = exports || !is_traced || exported_.contains(setting_name(variable));
    assign_setting(lasts ? exported_ : for_next_command_, word);
    const std::string value = word.substr(variable.size() + 1);
    if (is_any_of(variable, {"SLURM_NTASKS", "SLURM_NPROCS", "NumTasks"})) allocation_.ranks = count_in(value);
    if (is_any_of(variable, {"SLURM_NNODES", "SLURM_JOB_NUM_NODES", "NumNodes"})) allocation_.nodes = count_in(value);
    if (is_any_of(variable, {"SLURM_NTASKS_PER_NODE", "SLURM_TASKS_PER_NODE"})) {
      allocation_.ranks_per_node = count_in(value.substr(0, value.find_first_of("(,")));
    }
  }
}

Launch ShellEchoes::read_command(std::span<const std::string> words, std::size_t launcher, std::size_t program) {
  Launch launch{.settings = for_next_command_, .program = program_name(words[program])};
  launch.settings.insert(exported_.begin(), exported_.end());
  for (const std::string& word : words.first(launcher)) assign_setting(launch.settings, word);
  const std::span<const std::string> options = words.subspan(launcher, program - launcher);
  const bool is_slurm = is_any_of(program_name(words[launcher]), {"srun", "flux"});  // which has its options
  read_options(options, is_slurm, launch);
  launch.is_under_tutti = std::ranges::count(options, "tutti", program_name) > 0;
  launch.job.collective = collective_of_program(launch.program);
  launch.job.derive();
  // srun spreads a smaller step over all the job's nodes, and mpirun fills the first ones.
  if (is_slurm && launch.job.ranks > 0) launch.job.fill_from({.nodes = allocation_.nodes});
  if (launch.job.ranks == 0) launch.job.fill_from({.nodes = launch.job.ranks_per_node > 0 ? allocation_.nodes : 0});
  launch.job.fill_from(surroundings().job);
  return launch;
}

Launch ShellEchoes::surroundings() const {
  Launch launch{.job = allocation_, .settings = exported_};
  launch.job.derive();
  return launch;
}

ForcedAlgorithm forced_algorithm(const Launch& launch, Collective collective) {
  if (launch.is_under_tutti) return {.doubt = "Tutti chose the algorithm"};
  const auto value_of = [&](const std::string& name) {
    const auto found = launch.settings.find(name);
    return found == launch.settings.end() ? "" : found->second;
  };
  const std::string_view name = name_of(collective);
  const std::string dynamic = value_of("coll_tuned_use_dynamic_rules");
  const bool tuned_obeys = !is_any_of(dynamic, {"0", "false", "no"});
  if ((tuned_obeys && !value_of("coll_tuned_dynamic_rules_filename").empty()) ||
      !value_of("mpir_cvar_coll_selection_tuning_json_file").empty() ||
      !value_of("mvp_coll_selection_tuning_json_file").empty()) {
    return {.doubt = "a rule file chose the algorithm"};
  }
  const std::string tuned = fmt::format("coll_tuned_{}_algorithm", name);
  for (const auto& [vendor, variable] : {std::pair<std::string_view, std::string>("openmpi", tuned),
                                         {"mpich", fmt::format("mpir_cvar_{}_intra_algorithm", name)},
                                         {"mvapich", fmt::format("mvp_{}_intra_algorithm", name)},
                                         {"intel", fmt::format("i_mpi_adjust_{}", name)},
                                         {"mvapich2", lower_trimmed(mvapich2_variable(collective))}}) {
    const std::string value = value_of(variable);
    if (value.empty() || (variable == tuned && !tuned_obeys)) continue;
    const bool is_split = !is_any_of(value_of(variable + "_two_level"), {"", "0"});
    if (is_split || value.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
      return {.doubt = fmt::format("{}={:.40} names no single algorithm that Tutti knows", variable, value)};
    }
    // Only to Open MPI is 0 the default.
    if (is_any_of(value, {"auto", "ignore"}) || (value == "0" && variable == tuned)) return {"native"};
    if (variable != tuned) return {fmt::format("{}:{}", vendor, value)};
    ForcedAlgorithm forced{fmt::format("openmpi:{}{}", value, tuned_parameters(launch.settings, tuned))};
    if (dynamic.empty()) forced.doubt = "coll_tuned_use_dynamic_rules is assumed to be 1, or else the default ran";
    if (is_any_of(value_of("coll_hcoll_enable"), {"1", "true"})) {
      forced.doubt = "hcoll is on, and may have run in place of the forced algorithm; measure with --mca coll ^hcoll";
    }
    return forced;
  }
  return {};
}

}  // namespace tutti::calibrate
