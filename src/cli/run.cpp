#include "world/processes/run.hpp"

#include <fmt/format.h>

#include <csignal>
#include <set>

#include "cli/run_outputs.hpp"
#include "cli/simulation_selector.hpp"
#include "support/error.hpp"
#include "support/quantity.hpp"
#include "trace/replay.hpp"

namespace tutti::cli {
namespace {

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

// Runs `work`, and gives its failure if it has one.
std::optional<world::RunFailure> failure_of(const auto& work) {
  try {
    work();
    return std::nullopt;
  } catch (const world::RunFailure& failure) {
    return failure;
  }
}

int run_simulation(RunOptions& options) {
  options.settle();
  const trace::Trace trace = options.replay.empty() ? trace::Trace() : trace::read_trace(options.replay);
  const Cluster cluster = load_run_cluster(options, trace);
  const LoadedSelector selector = load_simulation_selector(options.selector, cluster);
  RunOutputs outputs(options, cluster);
  Simulation simulation(*cluster.platform, cluster.placement);
  world::World world(simulation, *selector.selector, outputs.observers(), options.poll_limit);
  const bool with_computation = options.compute.empty() ? cluster.measure_computation : options.compute == "measured";
  std::optional<world::RunFailure> failure = failure_of([&] {
    if (trace.empty()) return world::run_program(options.program, world, with_computation);
    trace::replay(trace, world, with_computation);
  });

  report::Profile profile = outputs.profile();
  profile.selector = selector.name;
  profile.is_partial = !world.has_finished();
  if (profile.is_partial) profile.simulated_seconds = simulation.now();
  const std::string setting = describe_setting(cluster, selector.name);
  if (!options.cluster.quiet && !profile.is_partial) {
    fmt::print(stderr, "\nsimulated time {}: {}\n{}", readable_seconds(*profile.simulated_seconds), setting,
               report::profile_table(profile));
  }
  for (const std::string& warning : world.warnings().lines()) fmt::print(stderr, "tutti: warning: {}\n", warning);
  if (!failure) failure = failure_of([&] { outputs.write_recording(simulation, *selector.selector); });
  if (failure && failure->signal != 0 && profile.is_partial) {
    fmt::print(stderr, "tutti: {} after {} of simulated time:{}\n", failure->what(), readable_seconds(simulation.now()),
               world.describe_waits());
  } else if (failure) {
    fmt::print(stderr, "tutti: {}\n", failure->what());
  }

  const std::string what =
      trace.empty() ? fmt::to_string(fmt::join(options.program.words, " ")) : "replay of " + options.replay;
  outputs.write_reports(fmt::format("{}{}: {}", profile.is_partial ? "Partial run of " : "", what, setting), profile,
                        simulation.now());
  if (failure && failure->signal != 0 && failure->signal != SIGQUIT)
    std::raise(failure->signal);  // so that a calling shell stops too
  return failure ? failure->status : 0;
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
