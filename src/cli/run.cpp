#include <fmt/format.h>

#include <csignal>
#include <set>

#include "cli/run_options.hpp"
#include "cli/simulation_selector.hpp"
#include "report/profile_json.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/quantity.hpp"
#include "trace/accountant.hpp"
#include "trace/recorder.hpp"
#include "trace/replay.hpp"
#include "trace/timeline.hpp"
#include "world/failure.hpp"

namespace tutti::cli {
namespace {

// The files that a run writes, and the observers that fill them.
class RunOutputs {
 public:
  RunOutputs(const RunOptions& options, const Cluster& cluster)
      : reports_(options.reports), timeline_path_(options.timeline) {
    const std::string named = options.trace_file.empty() ? cluster.trace_file : options.trace_file;
    if (options.wants_timeline)
      timeline_path_ = named.empty() || options.wants_recording ? "smpi_simgrid.trace.json" : named;
    if (options.wants_recording) {
      check_writable(recording_path_ = named.empty() ? "smpi_simgrid.txt" : named);
      observers.push_back(&recorder_.emplace(*cluster.platform, cluster.placement));
    }
    if (!timeline_path_.empty()) {
      check_writable(timeline_path_);
      observers.push_back(&timeline_.emplace(*cluster.platform, cluster.placement, options.timeline_has_messages));
    }
    std::ranges::for_each(reports_, check_writable);
    if (std::ranges::any_of(reports_, report::names_a_page))
      observers.push_back(&accountant_.emplace(*cluster.platform, cluster.placement));
  }

  // Also after a failure, when it shows where the ranks got stuck.
  void write_timeline(Seconds now) {
    if (!timeline_) return;
    if (timeline_->is_cut_short()) {
      fmt::print(stderr, "tutti: note: the timeline ends early, at its limit of {}\n",
                 exact_bytes(trace::Timeline::largest));
    }
    write_file(timeline_path_, timeline_->finish(now));
  }

  void write_results(const std::string& subtitle, const report::Profile& profile) {
    if (recorder_) recorder_->save(recording_path_);
    const report::RunAccount account = accountant_ ? accountant_->finish() : report::RunAccount();
    for (const std::string& path : reports_) {
      write_file(path, report::names_a_page(path) ? report::run_page(subtitle, profile, &account)
                                                  : report::profile_json(profile));
    }
  }

  std::vector<world::RunObserver*> observers;

 private:
  std::vector<std::string> reports_;
  std::string timeline_path_;
  std::string recording_path_;
  std::optional<trace::TraceRecorder> recorder_;
  std::optional<trace::Timeline> timeline_;
  std::optional<trace::Accountant> accountant_;
};

Cluster load_run_cluster(RunOptions& options, const trace::Trace& trace) {
  const auto traced_ranks = static_cast<Rank>(trace.size());
  if (options.cluster.ranks == 0) options.cluster.ranks = traced_ranks;
  Cluster cluster = options.cluster.load();
  const auto ranks = static_cast<Rank>(cluster.placement.size());
  if (!trace.empty() && ranks != traced_ranks) {
    throw InputError(fmt::format("the trace has {} ranks, not {}; leave out -np", traced_ranks, ranks));
  }
  if (options.program.wrapped_rank >= ranks) throw InputError(fmt::format("--wrap-rank must be below {}", ranks));
  for (Rank rank = 0; options.shows_map && rank < ranks; ++rank) {
    fmt::print(stderr, "[rank {}] -> {}\n", rank, cluster.platform->host_name(cluster.placement[to_size(rank)]));
  }
  return cluster;
}

std::string describe_setting(const Cluster& cluster, const std::string& selector) {
  const std::size_t ranks = cluster.placement.size();
  const std::size_t nodes = std::set(cluster.placement.begin(), cluster.placement.end()).size();
  return fmt::format("{} rank{} on {} node{} of {}, selector {}", ranks, ranks == 1 ? "" : "s", nodes,
                     nodes == 1 ? "" : "s", cluster.platform->name, selector);
}

int run_simulation(RunOptions& options) {
  options.settle();
  const trace::Trace trace = options.replay.empty() ? trace::Trace() : trace::read_trace(options.replay);
  const Cluster cluster = load_run_cluster(options, trace);
  const LoadedSelector selector = load_simulation_selector(options.selector, cluster);
  RunOutputs outputs(options, cluster);
  Simulation simulation(*cluster.platform, cluster.placement);
  const world::RunSettings settings{
      options.compute.empty() ? cluster.measure_computation : options.compute == "measured", options.poll_limit,
      outputs.observers, options.wants_recording};
  report::Profile profile;
  try {
    profile = trace.empty() ? world::run_program(options.program, simulation, *selector.selector, settings)
                            : trace::replay(trace, simulation, *selector.selector, outputs.observers);
  } catch (const world::RunFailure& failure) {
    fmt::print(stderr, "tutti: {}\n", failure.what());
    outputs.write_timeline(simulation.now());
    return failure.status;
  } catch (const world::Interrupted& interrupted) {
    std::raise(interrupted.signal);  // so that a calling shell stops too
    return 128 + interrupted.signal;
  }

  profile.selector = selector.name;
  const std::string setting = describe_setting(cluster, selector.name);
  if (!options.cluster.quiet) {
    fmt::print(stderr, "\nsimulated time {}: {}\n{}", readable_seconds(*profile.simulated_seconds), setting,
               report::profile_table(profile));
  }
  outputs.write_timeline(simulation.now());
  const std::string what =
      trace.empty() ? fmt::to_string(fmt::join(options.program.words, " ")) : "replay of " + options.replay;
  outputs.write_results(fmt::format("{}: {}", what, setting), profile);
  return 0;
}

Command::Action define_run(CLI::App& command) {
  auto options = std::make_shared<RunOptions>();
  options->add_to(command);
  return [options] { return run_simulation(*options); };
}

const Command run_command("run", "Run an unmodified MPI program on a simulated cluster",
                          "tutti run -np 256 --ppn 16 --selector mvapich2 --report run.html ./app input.dat",
                          define_run);

}  // namespace
}  // namespace tutti::cli
