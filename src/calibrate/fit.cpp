#include "calibrate/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "calibrate/cases.hpp"
#include "calibrate/fit_parameters.hpp"
#include "calibrate/least_squares.hpp"
#include "platform/cluster.hpp"
#include "select/load.hpp"
#include "support/error.hpp"
#include "support/progress.hpp"

namespace tutti::calibrate {
namespace {

constexpr double standard_budget = 250'000;  // messages in one simulation of all fitted cases
constexpr double usual_error = 0.05;         // larger errors count by their size, not its square
constexpr double pull_to_start = 0.04;       // holds a figure in place that the rows say little about
constexpr double pull_on_first_guess = 0.015;
constexpr double worth_a_level = 0.85;  // a tree of switches must bring the misfit down to this
// Short messages are noisy and meet buffers that the model lacks. They still set the latencies, but not the bandwidths.
constexpr Bytes shortest_steady_message = 32 * KiB;
constexpr double weight_of_a_short_message = 0.2;

double sum_of_squares(const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

class Fitter {
 public:
  explicit Fitter(std::span<const FitCase> cases) : cases_(cases) {
    for (const FitCase& one : cases) {
      const Layout layout = one.plan->shape().layout;
      reach_.across_nodes |= layout.nodes() > 1;
      reach_.within_nodes |= layout.most_per_node() > 1;
      nodes_ = std::max(nodes_, layout.nodes());
    }
  }

  Machine fit(Machine machine, bool may_add_switches) {
    machine = refined(machine, coarse_parameters(reach_), 12, pull_on_first_guess);
    Machine in_order = machine;
    in_order.messages.in_order = true;
    machine = refined(with_best_eager_limit(best_of({machine, in_order})), 4);
    if (reach_.across_nodes) machine = with_best_duplex(machine);
    if (may_add_switches) machine = with_best_switches(machine);
    ignores_wild_rows_ = true;
    return refined(with_best_eager_limit(machine), 8);
  }

  // The figures whose doubling changes no time by as much as the usual error.
  std::vector<std::string_view> open_figures(const Machine& machine) {
    const std::vector<Seconds> before = simulate_cases(machine, cases_);
    std::vector<std::string_view> open;
    for (const FitParameter& parameter : fine_parameters(machine, {true, true})) {
      const auto alike = [](Seconds a, Seconds b) { return std::abs(std::log(a / b)) < usual_error; };
      const auto unchanged_by = [&](double position) {
        return std::ranges::equal(before, simulate_cases(scaled(machine, {parameter}, {position}), cases_), alike);
      };
      // A surplus that is next to nothing shows only when it is made far larger.
      const bool is_surplus = parameter.name == "adapter.bandwidth" || parameter.name == "memory.bandwidth";
      if (unchanged_by(is_surplus ? 8 : std::log(2))) open.push_back(parameter.name);
    }
    return open;
  }

 private:
  // Their squares add up to a loss that a few wild rows cannot dominate.
  std::vector<double> errors(const Machine& machine) {
    progress_.show(fmt::format("round {}", ++rounds_));
    std::vector<double> errors = simulate_cases(machine, cases_);
    for (std::size_t i = 0; i < errors.size(); ++i) {
      const double error = std::log(std::max(errors[i], 1e-12) / cases_[i].seconds) / usual_error;
      const double loss = ignores_wild_rows_ ? 4 * std::log1p(error * error / 4) : 2 * (std::hypot(1, error) - 1);
      const double weight = cases_[i].bytes < shortest_steady_message ? weight_of_a_short_message : 1;
      errors[i] = std::copysign(usual_error * std::sqrt(weight * loss), error);
    }
    return errors;
  }

  double misfit(const Machine& machine) { return sum_of_squares(errors(machine)); }

  Machine refined(const Machine& start, const std::vector<FitParameter>& parameters, int steps, double pull) {
    const auto residuals = [&](const std::vector<double>& positions) {
      std::vector<double> all = errors(scaled(start, parameters, positions));
      for (const double position : positions) all.push_back(pull * position);
      return all;
    };
    std::vector<double> positions(parameters.size());
    minimise_squares(residuals, positions, steps);
    return scaled(start, parameters, positions);
  }

  Machine refined(const Machine& start, int steps) {
    return refined(start, fine_parameters(start, reach_), steps, pull_to_start);
  }

  // The first wins a tie.
  Machine best_of(const std::vector<Machine>& machines) {
    std::vector<double> misfits;
    misfits.reserve(machines.size());
    for (const Machine& machine : machines) misfits.push_back(misfit(machine) * (misfits.empty() ? 0.995 : 1));
    return machines[to_size(std::ranges::min_element(misfits) - misfits.begin())];
  }

  // Between the powers of two, at which sizes are mostly measured. A reverse load may be all that shows the limit.
  Machine with_best_eager_limit(const Machine& machine) {
    std::vector<Machine> options = {machine};
    for (Bytes limit = 192; limit < MiB; limit *= 2) {
      options.emplace_back(machine).messages.eager_limit = limit;
      if (!reach_.across_nodes || machine.messages.reverse_load > 0 || limit < 4 * KiB) continue;
      options.push_back(options.back());
      options.back().messages.reverse_load = 0.5;
    }
    return best_of(options);
  }

  // A heavy reverse load may stand for exchanges in which the two messages take turns.
  Machine with_best_duplex(const Machine& machine) {
    if (machine.messages.reverse_load < 0.1) return machine;
    Machine taking_turns = machine;
    taking_turns.messages.half_duplex = true;
    taking_turns.messages.reverse_load /= 2;
    return best_of({machine, refined(taking_turns, 4)});
  }

  // Where near nodes are quicker to reach than far ones, a level of leaf switches with a narrow way up stands for
  // whatever the network really is.
  Machine with_best_switches(const Machine& flat) {
    std::vector<Machine> options;
    for (Node leaf = 4; 4 * leaf <= nodes_ && leaf <= 256; leaf *= 2) {
      for (const double taper : {0.5, 0.2}) {
        Machine& tree = options.emplace_back(flat);
        tree.network = {
            TopologyKind::fat_tree, taper * leaf * flat.adapter.bandwidth, flat.adapter.latency / 3, {leaf}, {1}};
        tree.adapter.latency *= 0.75;
        tree.adapter.bandwidth *= 1.5;
        tree.adapter.rank_bandwidth *= 1.5;
      }
    }
    if (options.empty()) return flat;
    const Machine tree = refined(best_of(options), 4);
    return misfit(tree) < worth_a_level * misfit(flat) ? tree : flat;
  }

  std::span<const FitCase> cases_;
  Reach reach_;
  Node nodes_ = 1;
  Progress progress_{"fitting"};
  int rounds_ = 0;
  bool ignores_wild_rows_ = false;  // which is safe only near the end, when most rows fit
};

Machine starting_machine(const std::string& start) {
  const std::string name = start.empty() ? std::string(default_machine) : start;
  const std::string text = platform_text(name);
  if (text.find("<platform") != std::string::npos)
    throw InputError("a fit starts from a TOML platform, not from XML; give a TOML file, or leave out --platform");
  Machine machine = read_machine(text, name);
  if (start.empty()) {
    machine.network = {};
    machine.node = {.reduce_bandwidth = machine.node.reduce_bandwidth, .copy_bandwidth = machine.node.copy_bandwidth};
  }
  return with_every_figure(machine);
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
  Fitter fitter(cases.fitted);
  machine = fitter.fit(machine, settings.start.empty());
  machine.description = fmt::format("Fitted to {} measured calls", cases.fitted.size());

  Fit fit{.notes = std::move(cases.notes)};
  if (const std::vector<std::string_view> open = fitter.open_figures(machine); !open.empty()) {
    fit.notes.push_back(fmt::format("the rows say little about {}", fmt::join(open, ", ")));
    fit.toml = fmt::format("# Little more than assumed: {}.\n", fmt::join(open, ", "));
  }
  fit.toml += machine_toml(machine);
  fit.machine = read_machine(fit.toml, "the fitted platform");  // as rounded in the file
  for (const std::vector<FitCase>* part : {&cases.fitted, &cases.held_out}) {
    const std::vector<Seconds> times = simulate_cases(fit.machine, *part);
    for (std::size_t i = 0; i < times.size(); ++i) {
      for (const std::size_t row : (*part)[i].rows) fit.rows.push_back({row, times[i], part == &cases.held_out});
    }
  }
  std::ranges::sort(fit.rows, {}, &FittedRow::row);
  return fit;
}

}  // namespace tutti::calibrate
