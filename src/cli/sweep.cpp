#include <fmt/format.h>

#include <csignal>
#include <filesystem>

#include "cli/option_lists.hpp"
#include "cli/recorded_setting.hpp"
#include "cli/team_option.hpp"
#include "platform/overrides.hpp"
#include "support/error.hpp"
#include "support/executable.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "sweep/output.hpp"
#include "sweep/page.hpp"
#include "sweep/runner.hpp"

namespace tutti::cli {
namespace {

using sweep::Point;

constexpr std::size_t most_points = 10'000;

struct SweepOptions {
  RunOptions shared;  // what is the same at every point, but --set still holds its lists
  JobLists sizes;
  TeamOption team;
  std::vector<std::string> platforms;
  std::vector<std::string> selectors;
  std::vector<std::string> program;
  std::string recording;
  int at_once = 0;
  std::string logs;
  std::vector<std::string> reports;
  bool weak = false;
  bool json = false;
  bool csv = false;
};

// Gives each point with each value. The points so far change fastest, so that a scaling curve's rows stay together.
template <typename Value>
void multiply(std::vector<Point>& points, const std::vector<Value>& values, const auto& assign) {
  if (points.size() * values.size() > most_points) {
    throw InputError(fmt::format("the lists make more than {} points; shorten them", most_points));
  }
  if (values.empty()) return;
  std::vector<Point> product;
  for (const Value& value : values) {
    for (const Point& point : points) assign(product.emplace_back(point), value);
  }
  points = std::move(product);
}

std::vector<Point> listed_points(const SweepOptions& options) {
  std::vector<Point> points(1);
  std::vector<JobSize> sizes = options.sizes.jobs();
  if (options.sizes.ranks.find('/') == std::string::npos) std::ranges::stable_sort(sizes, {}, &JobSize::ranks_per_node);
  multiply(points, sizes, [](Point& point, JobSize size) { point = {size.ranks, size.ranks_per_node}; });

  std::vector<std::pair<std::string, std::vector<std::string>>> lists;
  for (const std::string& argument : options.shared.cluster.overrides) {
    const Setting setting = parse_override(argument);
    if (std::ranges::any_of(lists, [&](const auto& list) { return list.first == setting.key; })) {
      throw InputError(fmt::format("--set {0} is given twice; list its values once, as in {0}=A,B", setting.key));
    }
    lists.emplace_back(setting.key, listed_names("--set " + setting.key, {setting.value}));
  }
  for (const auto& list : lists) {
    multiply(points, list.second, [&](Point& point, const std::string& value) {
      point.settings.push_back({list.first, value});
    });
  }
  multiply(points, listed_names("--selector", options.selectors),
           [](Point& point, const std::string& name) { point.selector = name; });
  multiply(points, listed_names("--platform", options.platforms),
           [](Point& point, const std::string& name) { point.platform = name; });
  return points;
}

// Finds out what a point's defaults stand for, and so refuses a mistake before anything has run.
sweep::Result prepare(const SweepOptions& options, const Point& point) {
  RunOptions run = options.shared;
  run.cluster.ranks = point.ranks;
  run.cluster.ranks_per_node = point.ranks_per_node;
  run.cluster.platform = point.platform;
  run.selector.selector = point.selector;
  run.cluster.overrides.clear();
  for (const Setting& setting : point.settings) run.cluster.overrides.push_back(setting.key + '=' + setting.value);
  if (!options.recording.empty()) open_for_replay(options.recording, run);

  sweep::Result result{.asked = point, .ran = point};
  Cluster cluster;
  try {
    cluster = run.cluster.load();
    result.ran.ranks = static_cast<Rank>(cluster.placement.size());
    result.ran.ranks_per_node = NodeTable(cluster.placement).layout().most_per_node();
  } catch (const InputError& error) {
    // A job that is too large for one of the platforms fails alone.
    if (run.cluster.ranks == 0) throw;
    result.error = error.what();
    run.cluster.ranks = 1;
    cluster = run.cluster.load();
  }
  if (point.platform.empty()) result.ran.platform = cluster.platform->name;
  const std::string selector = run.selector.load(cluster).name;
  if (point.selector.empty()) result.ran.selector = selector;
  return result;
}

sweep::Job job_of(const SweepOptions& options, const CLI::App& command) {
  const bool replays = !options.recording.empty();
  sweep::Job job{.command = {std::filesystem::read_symlink("/proc/self/exe"), replays ? "replay" : "run"},
                 .subject = replays ? std::vector{options.recording} : options.program,
                 .at_once = options.at_once,
                 .may_write_files = !replays && options.at_once == 0,
                 .logs = options.logs};
  if (options.logs.empty()) job.command.emplace_back("--quiet");
  for (const char* name :
       {"--hostfile", "--nodelist", "--map-by", "--cfg", "--algorithm", "--compute", "--cpu-speed", "--fold-memory"}) {
    for (const std::string& value : command.get_option(name)->results()) {
      job.command.insert(job.command.end(), {name, value});
    }
  }
  for (const auto& [name, value] : options.shared.selector.mca) {
    job.command.insert(job.command.end(), {"--mca", name, value});
  }
  // Runs that share the caches and the memory would measure each other.
  if (job.at_once == 0) job.at_once = replays || options.shared.compute == "off" ? usable_cores() : 1;
  return job;
}

void check_sweep(const SweepOptions& options) {
  if (options.program.empty() == options.recording.empty()) {
    throw InputError("name a program or give --recording, as in: tutti sweep -np 8..256 ./app");
  }
  if (options.program.empty() && options.shared.fold_threshold > 0)
    throw InputError("a replay has no memory to fold; leave out --fold-memory");
  const std::string subject = options.program.empty() ? options.recording : find_executable(options.program[0]);
  for (const std::string& path : options.reports) {
    if (!path.ends_with(".html") && !path.ends_with(".json") && !path.ends_with(".csv")) {
      throw InputError(fmt::format("--report '{}' must end in .html, .json or .csv", path));
    }
    claim_output(path);
    refuse_to_overwrite(subject, path);
    for (const std::string& word : options.program) refuse_to_overwrite(word, path);
    check_writable(path);
  }
}

void make_log_folder(const std::string& folder) {
  if (folder.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(fmt::format("--logs: cannot make '{}': {}", folder, error.message()));
  check_writable(folder + "/point-1.log");
}

int run_sweep(const SweepOptions& options, const CLI::App& command) {
  check_sweep(options);
  std::vector<sweep::Result> points;
  for (const Point& point : listed_points(options)) points.push_back(prepare(options, point));
  make_log_folder(options.logs);
  Team& team = options.team.join();
  const sweep::Job job = job_of(options, command);
  const auto [results, stop_signal] = sweep::run_points(job, points, team);
  team.disband();
  if (!team.leads()) return 0;

  const sweep::Comparison comparison(results, options.weak ? sweep::Scaling::weak : sweep::Scaling::strong);
  const auto finished = to_size(std::ranges::count(results, "", &sweep::Result::error));
  for (const std::string& path : finished > 0 ? options.reports : std::vector<std::string>()) {
    write_file(path, path.ends_with(".json")  ? sweep_json(comparison)
                     : path.ends_with(".csv") ? sweep_csv(comparison)
                                              : sweep_page(comparison, fmt::to_string(fmt::join(job.subject, " "))));
  }
  fmt::print("{}", options.json  ? sweep_json(comparison)
                   : options.csv ? sweep_csv(comparison)
                                 : sweep_table(comparison));
  std::fflush(stdout);
  if (finished < results.size()) {
    fmt::print(stderr, "tutti: {} of {} points failed{}\n", results.size() - finished, points.size(),
               options.logs.empty() ? "; --logs DIR keeps their output" : "");
  }
  if (stop_signal != 0) {
    fmt::print(stderr, "tutti: stopped after {} of {} points\n", results.size(), points.size());
    std::raise(stop_signal);  // so that a calling shell stops too
  }
  return finished == points.size() ? 0 : 1;
}

Command::Action define_sweep(CLI::App& command) {
  auto options = std::make_shared<SweepOptions>();
  const auto add = [&](const char* names, auto& value, const char* type, const char* help) {
    return command.add_option(names, value, help)->type_name(type)->allow_extra_args(false);
  };
  RunOptions& shared = options->shared;
  options->sizes.add_to(command);
  add_host_options(command, shared.cluster.hostfile);
  add("--platform", options->platforms, "P,...", "Platform files or built-in names");
  add("--selector", options->selectors, "S,...", "Selectors or rule files");
  add_adjustments(command, shared.cluster);
  command.get_option("--map-by")->each([&shared](const std::string&) { shared.has_map_by = true; });
  command.get_option("--set")->type_name("KEY=V,...")->description("Figures to try, as in adapter.latency=1us,2us");
  shared.selector.add_overrides_to(command);
  add("--compute", shared.compute, "measured|off", "Charge the ranks' CPU time (default), or leave it out")
      ->transform(CLI::IsMember({"measured", "off"}, CLI::ignore_case).description(""));
  add("--cpu-speed", shared.cluster.cpu_speed, "FACTOR", "A simulated core is this many times as fast")
      ->check(number_between(1e-6, 1e6));
  shared.add_folding_to(command);
  add("--recording", options->recording, "FILE", "Replay this at each point, in place of a program");
  command.add_flag("--weak", options->weak, "The work grows with the ranks, so the ideal time is constant");
  add("-j,--jobs", options->at_once, "N",
      "Points at once (default: all cores, but 1 if computation is measured or the program writes files)")
      ->check(CLI::Range(1, 1024).description(""));
  options->team.add_to(command);
  add("--logs", options->logs, "DIR", "Keep each point's output, as DIR/point-N.log");
  add("--report", options->reports, "F", "Write F.html, F.json or F.csv; repeatable");
  CLI::Option* json = command.add_flag("--json", options->json, "Print JSON");
  command.add_flag("--csv", options->csv, "Print CSV")->excludes(json);
  command.add_option("PROGRAM", options->program, "The MPI program and its arguments")->type_name("ARGS");
  command.positionals_at_end();
  return [options, &command] { return run_sweep(*options, command); };
}

const Command sweep_command("sweep",
                            "Run a program or a recording over lists of ranks, platforms, selectors and figures",
                            "tutti sweep -np 8..256 --selector openmpi,mpich --report scaling.html ./app input.dat",
                            define_sweep);

}  // namespace
}  // namespace tutti::cli
