#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <filesystem>

#include "cli/cluster_options.hpp"
#include "cli/option_lists.hpp"
#include "cli/team_option.hpp"
#include "cli/timing_options.hpp"
#include "report/profile_json.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/quantity.hpp"
#include "support/text.hpp"
#include "tune/page.hpp"
#include "tune/summary.hpp"

namespace tutti::cli {
namespace {

struct TuneOptions {
  tune::TuneRequest request;
  std::vector<std::string> collectives;
  JobLists sizes;
  TeamOption team;
  std::string bytes;
  std::string profile;
  std::vector<std::string> measurements;
  std::string candidates;
  double tolerance_percent = 100 * tune::TuneRequest().tolerance;
  std::string output;
  std::string report;
  bool json = false;
};

// What is the same for all that is tuned stands in for what a benchmark's log does not say.
calibrate::JobFacts facts_of(const tune::TuneRequest& request) {
  const auto common = [&](Rank tune::Job::*count) {
    const auto differs = [&](const tune::Job& job) { return job.*count != request.jobs[0].*count; };
    return request.jobs.empty() || std::ranges::any_of(request.jobs, differs) ? 0 : request.jobs[0].*count;
  };
  calibrate::JobFacts facts{.ranks = common(&tune::Job::ranks), .ranks_per_node = common(&tune::Job::ranks_per_node)};
  if (request.collectives.size() == 1) facts.collective = request.collectives[0];
  if (request.target == "intel") facts.vendor = request.target;
  return facts;
}

tune::TuneRequest tune_request(TuneOptions& options) {
  tune::TuneRequest request = options.request;
  for (const std::string& word : options.collectives) {
    if (word.ends_with(".json") && options.profile.empty()) {
      options.profile = word;
      continue;
    }
    for (const std::string& name : split_fields(word, ",")) request.collectives.push_back(parse_collective(name));
  }
  for (const JobSize job : options.sizes.jobs()) request.jobs.push_back({job.ranks, job.ranks_per_node});
  if (!options.bytes.empty()) request.sizes = parse_byte_list(options.bytes);
  if (!options.profile.empty()) request.profile = report::read_profile(options.profile);
  request.measurements = read_timings(options.measurements, facts_of(request));
  if (!request.measurements.empty() && request.cluster.platform.empty() && !request.cluster.overrides.empty()) {
    throw InputError("--set cannot change a platform that is fitted to measurements; give --platform too");
  }
  request.environment = environment_variables();
  request.candidates = split_spec_list(options.candidates);
  request.tolerance = options.tolerance_percent / 100;
  request.wants_vendors = !options.report.empty();
  request.wants_rules = !options.json || !options.output.empty() || request.wants_vendors;
  request.wants_gains = !options.json || request.wants_vendors;
  return request;
}

// With the options in their declared order.
std::string command_line(const CLI::App& command) {
  std::vector<std::string> words = {"tutti tune"};
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& value : option->results()) {
      if (!option->get_positional()) words.push_back(option->get_name() == "--np" ? "-np" : option->get_name());
      if (option->get_items_expected_max() > 0) words.push_back(tune::shell_word(value));
    }
  }
  return absl::StrJoin(words, " ");
}

void check_outputs(const TuneOptions& options) {
  claim_output(options.output);
  claim_output(options.report);
  for (const std::string& path : {options.output, options.report}) {
    if (!path.empty()) check_writable(path);
  }
}

void write_export(const tune::Export& exported, const std::string& path) {
  for (const auto& [companion, text] : exported.companions) {
    claim_output(companion);
    check_writable(companion);
  }
  write_file(path, exported.file);
  for (const auto& [companion, text] : exported.companions) write_file(companion, text);
}

int run_tune(TuneOptions& options, const std::string& command) {
  const tune::TuneRequest request = tune_request(options);
  Team& team = options.team.join();
  if (team.leads()) check_outputs(options);
  tune::Tuning tuning = tune::tune(request, team);
  team.disband();
  if (!team.leads()) return 0;

  std::string usage;
  if (request.wants_rules) {
    const std::string path =
        options.output.empty() ? "" : std::filesystem::absolute(options.output).lexically_normal().string();
    const std::unique_ptr<tune::Target> target = tune::make_target(request.target, request.promises);
    const tune::Export exported =
        target->write(tuning.outcomes, {path, "Tuned for " + tuning.cluster, command, request.everywhere});
    if (!path.empty()) write_export(exported, path);
    if (!path.empty() || target->works_without_file()) usage = exported.usage;
    std::ranges::copy(exported.notes, std::back_inserter(tuning.notes));
  }
  if (!options.report.empty()) write_file(options.report, tuning_page(tuning, command, usage));

  fmt::print("{}", options.json ? tuning_json(tuning) : tuning_table(tuning));
  std::FILE* const advice = options.json ? stderr : stdout;
  for (const std::string& note : tuning.notes) fmt::print(advice, "Note: {}.\n", note);
  fmt::print(advice, "{}", tuning.accuracy);
  if (!tuning.measuring_commands.empty()) fmt::print(advice, "\n{}", measuring_advice(tuning));
  if (!usage.empty()) fmt::print(advice, "\nTo use the rules:\n{}\n", usage);
  if (usage.empty() && !options.json) fmt::print("Give -o FILE to write the rules.\n");
  return 0;
}

Command::Action define_tune(CLI::App& command) {
  auto options = std::make_shared<TuneOptions>();
  tune::TuneRequest& request = options->request;
  const auto add = [&](const char* names, auto& value, const char* type, const char* help) {
    return command.add_option(names, value, help)->type_name(type)->allow_extra_args(false);
  };
  command.add_option("COLLECTIVE", options->collectives, "What to tune (default: all, or those profiled or measured)");
  options->sizes.add_to(command);
  add_host_options(command, request.cluster.hostfile);
  add("--platform", request.cluster.platform, "P",
      "A platform file or built-in name (default: fitted to any measurements)");
  add_adjustments(command, request.cluster);
  add("--bytes", options->bytes, "B,...", "Sizes (default: 4..4MiB, or those profiled or measured)");
  add("--profile", options->profile, "F.json", "Tune just the calls in this report of run or exec");
  add("--measurements", options->measurements, "FILE",
      "Real timings (CSV, or logs of OSU or IMB), which correct the simulated ones; repeatable");
  add("--confirm", request.launcher, "'mpirun ...'", "Time the best few and the default on the real machine");
  add("--candidates", options->candidates, "SPEC,...", "Let only these compete; native is the library's own choice");
  add("--target", request.target, "T",
      "Whose rules to make: tutti (default), openmpi, mpich, mvapich, mvapich2 or intel");
  add("--selector", request.selector, "S",
      "Take this selector for the default that you have (default: the target's, or else openmpi)");
  command.add_flag("--commutative", request.promises.commutative, "Promise that every reduction's operation commutes");
  command.add_flag(
      "--same-types", request.promises.same_types,
      "Promise one datatype and count in each call, on all ranks and both sides, even where MPI ignores them");
  command.add_flag("--everywhere", request.everywhere, "Stretch the rules over sizes and jobs beyond those tuned");
  add("--tolerance", options->tolerance_percent, "PERCENT", "Time that may be given up for fewer rules (default: 2)")
      ->check(number_between(0, 20));
  add("--messages", request.most_messages, "N",
      "Simulate calls of up to so many messages, and estimate the rest (default: 40000)")
      ->check(CLI::Range(std::int64_t{0}, std::numeric_limits<std::int64_t>::max()).description(""));
  options->team.add_to(command);
  add("-o,--output", options->output, "FILE", "Write the rules in the target's format");
  add("--report", options->report, "F.html", "Write a page with maps and curves");
  command.add_flag("--json", options->json, "Print JSON");
  return [options, &command] { return run_tune(*options, command_line(command)); };
}

const Command tune_command("tune",
                           "Find the best algorithms for a cluster, and write rules for Tutti or an MPI library",
                           "tutti tune -np 64 --platform cluster.toml --target openmpi -o tuned.rules", define_tune);

}  // namespace
}  // namespace tutti::cli
