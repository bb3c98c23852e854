#include "calibrate/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "calibrate/cases.hpp"
#include "calibrate/fitter.hpp"
#include "platform/cluster.hpp"
#include "platform/source.hpp"
#include "select/load.hpp"
#include "support/error.hpp"

namespace tutti::calibrate {
namespace {

constexpr double standard_budget = 250'000;  // messages in one simulation of all fitted cases

Machine starting_machine(const std::string& start) {
  const PlatformSource source = find_platform(start);
  if (source.kind == PlatformSource::Kind::xml)
    throw InputError("a fit starts from a TOML platform, not from XML; give a TOML file, or leave out --platform");
  Machine machine = load_machine(source);
  if (start.empty()) machine.network = {};
  if (start.empty() || source.kind == PlatformSource::Kind::topology) {
    machine.node.cores = 1;
    machine.node.flops_per_second = Machine::Node().flops_per_second;
  }
  return with_every_figure(machine);
}

// In the order in which the hostfile first names them.
std::vector<HostId> measured_hosts(const FitSettings& settings) {
  if (settings.hostfile.empty()) return {};
  std::vector<HostId> hosts = load_cluster({.hostfile = settings.hostfile, .platform = settings.start}).placement;
  std::set<HostId> seen;
  std::erase_if(hosts, [&](HostId host) { return !seen.insert(host).second; });
  return hosts;
}

// A file in or below the output's folder is named from there, so that the two can be moved together.
std::string path_seen_from(const std::string& output, const std::string& file) {
  namespace fs = std::filesystem;
  const fs::path whole = fs::absolute(file).lexically_normal();
  if (output.empty()) return whole;
  const fs::path relative = whole.lexically_relative(fs::absolute(output).lexically_normal().parent_path());
  return relative.empty() || *relative.begin() == ".." ? whole : relative;
}

Calibration calibration_of(const FitCases& cases, std::span<const Seconds> held_out_times) {
  Calibration calibration{.held_out_calls = std::ssize(cases.held_out)};
  for (const std::vector<FitCase>* part : {&cases.fitted, &cases.held_out}) {
    for (const FitCase& one : *part) {
      const Layout layout = one.plan->shape().layout;
      calibration.measured.widen({layout.nodes(), layout.most_per_node(), one.bytes});
    }
  }
  if (cases.held_out.empty()) return calibration;
  std::vector<double> errors;
  errors.reserve(cases.held_out.size());
  for (const FitCase& one : cases.held_out) errors.push_back(std::abs(held_out_times[errors.size()] / one.seconds - 1));
  std::ranges::sort(errors, std::greater());
  const auto rounded = [](double error) { return std::round(1000 * error) / 1000; };
  calibration.median_error = rounded(errors[(errors.size() - 1) / 2]);
  calibration.ninetieth_error = rounded(errors[errors.size() / 10]);
  return calibration;
}

}  // namespace

void check_fit_settings(const FitSettings& settings) {
  if (!settings.native_selector.empty()) load_selector({.selector = settings.native_selector});
  starting_machine(settings.start);
  measured_hosts(settings);
}

Fit fit_platform(std::span<const Measurement> rows, const FitSettings& settings) {
  check_fit_settings(settings);
  Machine machine = starting_machine(settings.start);
  std::int64_t nodes = 1;
  for (const Measurement& row : rows) {
    machine.node.cores = std::max<std::int64_t>(machine.node.cores, row.ranks_per_node);
    nodes = std::max<std::int64_t>(nodes, Layout::in_blocks(row.ranks, row.ranks_per_node).nodes());
  }
  const std::vector<HostId> hosts = measured_hosts(settings);
  if (const std::int64_t most = hosts.empty() ? fixed_nodes(machine) : std::ssize(hosts); most > 0 && most < nodes) {
    throw InputError(fmt::format("the rows use {} nodes, and {} has {}", nodes,
                                 hosts.empty() ? "'" + settings.start + "'" : "the list of hosts", most));
  }

  RowPlanner planner(settings.native_selector);
  FitCases cases = choose_cases(rows, planner, std::llround(standard_budget * settings.effort), settings.hold_out);
  for (std::vector<FitCase>* part : {&cases.fitted, &cases.held_out}) {
    for (FitCase& one : *part) one.hosts = hosts;
  }
  if (machine.network.topology == TopologyKind::file && hosts.empty() && nodes > 1) {
    cases.notes.emplace_back("the jobs are assumed to have run on the topology's first nodes; --nodelist names others");
  }
  Fitter fitter(cases.fitted, std::span(cases.fitted).last(cases.sample));
  machine = fitter.fit(machine, settings.start.empty());
  machine.description = fmt::format("Fitted to {} measured calls", cases.fitted.size());

  Fit fit{.notes = std::move(cases.notes)};
  if (const std::vector<std::string_view> open = fitter.open_figures(); !open.empty()) {
    fit.notes.push_back(fmt::format("the rows say little about {}", fmt::join(open, ", ")));
    fit.toml = fmt::format("# Little more than assumed: {}.\n", fmt::join(open, ", "));
  }
  fit.machine = read_machine(machine_toml(machine), "the fitted platform");  // as rounded in the file
  fit.machine.network.fabric = machine.network.fabric;
  for (const std::vector<FitCase>* part : {&cases.fitted, &cases.held_out}) {
    const std::vector<Seconds> times = simulate_cases(fit.machine, *part);
    for (std::size_t i = 0; i < times.size(); ++i) {
      for (const std::size_t row : (*part)[i].rows) fit.rows.push_back({row, times[i], part == &cases.held_out});
    }
    if (part == &cases.held_out) fit.machine.calibration = calibration_of(cases, times);
  }
  Machine written = fit.machine;
  if (!written.network.file.empty()) written.network.file = path_seen_from(settings.output, written.network.file);
  fit.toml += machine_toml(written);
  std::ranges::sort(fit.rows, {}, &FittedRow::row);
  return fit;
}

}  // namespace tutti::calibrate
