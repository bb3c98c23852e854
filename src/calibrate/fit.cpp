#include "calibrate/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "calibrate/cases.hpp"
#include "calibrate/fitter.hpp"
#include "platform/cluster.hpp"
#include "select/load.hpp"
#include "support/error.hpp"

namespace tutti::calibrate {
namespace {

constexpr double standard_budget = 250'000;  // messages in one simulation of all fitted cases

Machine starting_machine(const std::string& start) {
  const std::string name = start.empty() ? std::string(default_machine) : start;
  const std::string text = platform_text(name);
  if (text.find("<platform") != std::string::npos)
    throw InputError("a fit starts from a TOML platform, not from XML; give a TOML file, or leave out --platform");
  Machine machine = read_machine(text, name);
  if (start.empty()) {
    machine.network = {};
    machine.node.cores = 1;
    machine.node.flops_per_second = Machine::Node().flops_per_second;
  }
  return with_every_figure(machine);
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
}

Fit fit_platform(std::span<const Measurement> rows, const FitSettings& settings) {
  check_fit_settings(settings);
  Machine machine = starting_machine(settings.start);
  std::int64_t nodes = 1;
  for (const Measurement& row : rows) {
    machine.node.cores = std::max<std::int64_t>(machine.node.cores, row.ranks_per_node);
    nodes = std::max<std::int64_t>(nodes, Layout::in_blocks(row.ranks, row.ranks_per_node).nodes());
  }
  if (machine.node.count > 0 && machine.node.count < nodes) {
    throw InputError(fmt::format("the rows use {} nodes, and '{}' has {}", nodes, settings.start, machine.node.count));
  }

  RowPlanner planner(settings.native_selector);
  FitCases cases = choose_cases(rows, planner, std::llround(standard_budget * settings.effort), settings.hold_out);
  Fitter fitter(cases.fitted, std::span(cases.fitted).last(cases.sample));
  machine = fitter.fit(machine, settings.start.empty());
  machine.description = fmt::format("Fitted to {} measured calls", cases.fitted.size());

  Fit fit{.notes = std::move(cases.notes)};
  if (const std::vector<std::string_view> open = fitter.open_figures(); !open.empty()) {
    fit.notes.push_back(fmt::format("the rows say little about {}", fmt::join(open, ", ")));
    fit.toml = fmt::format("# Little more than assumed: {}.\n", fmt::join(open, ", "));
  }
  fit.machine = read_machine(machine_toml(machine), "the fitted platform");  // as rounded in the file
  for (const std::vector<FitCase>* part : {&cases.fitted, &cases.held_out}) {
    const std::vector<Seconds> times = simulate_cases(fit.machine, *part);
    for (std::size_t i = 0; i < times.size(); ++i) {
      for (const std::size_t row : (*part)[i].rows) fit.rows.push_back({row, times[i], part == &cases.held_out});
    }
    if (part == &cases.held_out) fit.machine.calibration = calibration_of(cases, times);
  }
  fit.toml += machine_toml(fit.machine);
  std::ranges::sort(fit.rows, {}, &FittedRow::row);
  return fit;
}

}  // namespace tutti::calibrate
