#include "cli/run.hpp"

#include <fmt/format.h>

#include <csignal>
#include <map>

#include "cli/recorded_setting.hpp"
#include "cli/run_diagnosis.hpp"
#include "cli/run_outputs.hpp"
#include "record/run/replay.hpp"
#include "report/diagnosis_text.hpp"
#include "report/profile_json.hpp"
#include "support/error.hpp"
#include "support/quantity.hpp"
#include "world/cpu_share.hpp"
#include "world/processes/folding.hpp"
#include "world/processes/run.hpp"
#include "world/stop_signals.hpp"

namespace tutti::cli {
namespace {

void show_map(const Cluster& cluster, std::size_t first) {
  for (std::size_t rank = first; rank < cluster.placement.size(); ++rank)
    fmt::print(stderr, "[rank {}] -> {}\n", rank, cluster.platform->host_name(cluster.placement[rank]));
}

Cluster load_run_cluster(const RunOptions& options) {
  Cluster cluster = options.cluster.load();
  const auto ranks = static_cast<Rank>(cluster.placement.size());
  if (options.program.wrapped_rank >= ranks) throw InputError(fmt::format("--wrap-rank must be below {}", ranks));
  if (options.shows_map) show_map(cluster, 0);
  return cluster;
}

// The job, with the largest of its collective calls.
CallExtent extent_of(const Cluster& cluster, const report::Profile& profile) {
  std::map<HostId, std::int64_t> ranks_on;
  CallExtent extent;
  for (const HostId host : cluster.placement) extent.widen({.ranks_per_node = ++ranks_on[host]});
  extent.nodes = std::ssize(ranks_on);
  for (const report::CallGroup& group : profile.groups) extent.widen({.bytes = group.mean_bytes()});
  return extent;
}

// A hostfile or a size of the universe is all that the run may use.
world::Allocation allocation_for(Cluster& cluster, const ClusterRequest& request) {
  const bool is_bounded = !request.hostfile.empty() || request.universe_size > 0;
  return {*cluster.platform, cluster.placement, cluster.spare_slots,
          is_bounded ? std::nullopt : std::optional(request.ranks_per_node)};
}

std::string describe_setting(const Cluster& cluster, std::size_t ranks, std::int64_t nodes,
                             const std::string& selector) {
  const std::size_t spawned = cluster.placement.size() - ranks;
  return fmt::format("{} rank{}{} on {} node{} of {}, selector {}", ranks, ranks == 1 ? "" : "s",
                     spawned > 0 ? fmt::format(" and {} spawned", spawned) : "", nodes, nodes == 1 ? "" : "s",
                     cluster.platform->name, selector);
}

protocol::FoldingSettings folding_settings(const RunOptions& options, const Cluster& cluster) {
  const Bytes configured =
      cluster.fold_threshold > 0 && cluster.folds_annotated ? std::max(cluster.fold_threshold, 4 * KiB) : 0;
  return {.threshold = options.fold_threshold > 0 ? options.fold_threshold : configured,
          .block_bytes = cluster.fold_block_bytes,
          .folds_annotated = cluster.folds_annotated,
          .flops_per_cpu_second = world::speed_of_this_machine(*cluster.platform)};
}

std::optional<report::FoldedMemory> folded_memory_of(const world::Folding& folding) {
  const protocol::FoldingTotals totals = folding.totals();
  if (folding.threshold() == 0 && totals.allocations == 0) return std::nullopt;
  return report::FoldedMemory{folding.threshold(), totals.allocations, totals.bytes};
}

// Runs `work`, and gives its failure if it has one.
std::optional<world::RunFailure> failure_of(const auto& work) {
  try {
    work();
    return std::nullopt;
  } catch (const world::RunFailure& failure) {
    return failure;
  }
}

}  // namespace

int run_simulation(RunOptions& options) {
  options.settle();
  std::optional<record::Recording> recording;
  if (!options.replay.empty()) recording = open_for_replay(options.replay, options);
  record::Setting recorded;
  Cluster cluster = capturing_files(recorded.cluster_files, [&] { return load_run_cluster(options); });
  const LoadedSelector selector =
      capturing_files(recorded.selector_files, [&] { return options.selector.load(cluster); });
  RunOutputs outputs(options, cluster);
  Simulation simulation(*cluster.platform, cluster.placement);
  RunDiagnosis diagnosis(options, simulation);
  world::World world(simulation, *selector.selector, diagnosis.beside(outputs.observers()), options.poll_limit);
  const std::size_t launched = cluster.placement.size();
  world::Allocation allocation = allocation_for(cluster, options.cluster);
  world.jobs().place_in(allocation);
  const bool with_computation = options.compute.empty() ? cluster.measure_computation : options.compute == "measured";
  std::optional<world::Folding> folding;
  if (!recording) folding.emplace(folding_settings(options, cluster));
  std::optional<world::RunFailure> failure = failure_of([&] {
    if (!recording) return world::run_program(options.program, world, with_computation);
    const world::StopSignals signals;
    record::replay(
        *recording, world,
        {.with_computation = with_computation || has_only_declared_work(*recording), .shows_progress = true});
  });

  if (options.shows_map) show_map(cluster, launched);
  report::Profile profile = outputs.profile();
  profile.selector = selector.name;
  if (folding) profile.folded_memory = folded_memory_of(*folding);
  profile.is_partial = !world.has_finished();
  if (profile.is_partial) profile.simulated_seconds = simulation.now();
  diagnosis.add_to(profile, cluster, selector);
  const CallExtent extent = extent_of(cluster, profile);
  const std::string setting = describe_setting(cluster, launched, extent.nodes, selector.name);
  if (!options.cluster.quiet && !profile.is_partial && !options.prints_json) {
    fmt::print(options.summary_stream, "{}simulated time {}: {}\n{}{}{}{}", recording ? "" : "\n",
               readable_seconds(*profile.simulated_seconds), setting,
               accuracy_note(cluster.platform->calibration, extent), report::folding_note(profile),
               report::computation_note(profile), report::run_summary(profile));
  }
  for (const std::string& warning : world.warnings().lines()) fmt::print(stderr, "tutti: warning: {}\n", warning);
  recorded.program = recording ? recording->setting().program : fmt::to_string(fmt::join(options.program.words, " "));
  describe_options(options, with_computation, recorded);
  if (!failure) failure = failure_of([&] { outputs.write_recordings(recorded, simulation, *selector.selector); });
  if (failure && failure->signal != 0 && profile.is_partial) {
    fmt::print(stderr, "tutti: {} after {} of simulated time:{}{}\n", failure->what(),
               readable_seconds(simulation.now()), world.describe_waits(), world.jobs().describe_spawned());
  } else if (failure) {
    fmt::print(stderr, "tutti: {}{}\n", failure->what(), world.jobs().describe_spawned());
  }

  const bool has_folded = profile.folded_memory && profile.folded_memory->allocations > 0;
  if (failure && failure->signal == 0 && has_folded)
    fmt::print(
        stderr,
        "tutti: note: memory was folded; if it held indices, counts or pointers, fold only larger allocations\n");

  const std::string what = recording ? "replay of " + options.replay : recorded.program;
  outputs.write_reports(fmt::format("{}{}: {}{}", profile.is_partial ? "Partial run of " : "", what, setting,
                                    has_folded ? ", with folded memory" : ""),
                        profile, simulation.now());
  if (options.prints_json && !failure) fmt::print("{}", report::profile_json(profile));
  if (failure && failure->signal != 0 && failure->signal != SIGQUIT)
    std::raise(failure->signal);  // so that a calling shell stops too
  return failure ? failure->status : 0;
}

namespace {

Command::Action define_run(CLI::App& command) {
  auto options = std::make_shared<RunOptions>();
  options->add_to(command);
  options->add_program_to(command);
  return [options] { return run_simulation(*options); };
}

const Command run_command("run", "Run an unmodified MPI program on a simulated cluster",
                          "tutti run -np 256 --ppn 16 --selector mvapich2 --report run.html ./app input.dat",
                          define_run);

}  // namespace
}  // namespace tutti::cli
