#include "calibrate/fitter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "calibrate/least_squares.hpp"
#include "platform/topology/topology.hpp"

namespace tutti::calibrate {
namespace {

constexpr double usual_error = 0.05;  // larger errors count by their size, not its square
// Like calls err alike, so many cases weigh no more than this number of independent ones.
constexpr double most_independent_cases = 60;
// What a guess must gain, in the units of score(), to replace the present one.
constexpr double worth_a_change = 1.5;

constexpr BytesPerSecond fastest_tcp = 4e9;

double sum_of_squares(const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

// Short calls are mostly far noisier than long ones, so each class of sizes has a variance of its own.
std::size_t class_of(const FitCase& one) { return one.bytes < 4 * KiB ? 0 : one.bytes < 128 * KiB ? 1 : 2; }

// For each case. A small class leans on the others, and the floor keeps a perfect fit from counting without limit.
std::vector<double> variances(std::span<const FitCase> cases, const std::vector<double>& errors) {
  constexpr double borrowed_cases = 1;
  const double pooled = sum_of_squares(errors) / static_cast<double>(errors.size());
  std::array<double, 3> sums{};
  std::array<double, 3> counts{};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    sums[class_of(cases[i])] += errors[i] * errors[i];
    ++counts[class_of(cases[i])];
  }
  std::vector<double> all;
  for (const FitCase& one : cases) {
    all.push_back((sums[class_of(one)] + borrowed_cases * pooled) / (counts[class_of(one)] + borrowed_cases) + 1e-5);
  }
  return all;
}

// What one of so many cases counts for.
double say_of_one(std::size_t cases) { return std::min(1.0, most_independent_cases / static_cast<double>(cases)); }

// From the prior, in spreads.
std::vector<double> distances(const Machine& machine, const Machine& prior, std::span<const FitParameter> parameters) {
  std::vector<double> all;
  for (const FitParameter& one : parameters) {
    all.push_back(std::log(std::max(one.value(machine) / one.value(prior), 1e-9)) / one.spread);
  }
  return all;
}

// As distances() gives for the figures that are scaled, squared.
double oddness_of_limits(const Machine& machine) {
  const auto distance = [](Bytes limit, Bytes usual, double spread) {
    return std::log(static_cast<double>(limit + 1) / static_cast<double>(usual)) / spread;
  };
  return sum_of_squares(
      {distance(machine.messages.eager_limit, 16 * KiB, 1), distance(machine.messages.inline_limit, 128, 1.5)});
}

void set_eager_limit(Machine& machine, double kib) { machine.messages.eager_limit = std::llround(kib * KiB); }

// `taper` is the share of its nodes' bandwidth that can leave the smallest group.
void add_hierarchy(Machine& machine, double taper) {
  machine.adapter.bandwidth /= std::sqrt(std::min(taper, 1.0));
  machine.adapter.rank_bandwidth /= std::sqrt(std::min(taper, 1.0));
  machine.network = {.topology = TopologyKind::hierarchy,
                     .bandwidth = taper * hierarchy_arity * machine.adapter.rank_bandwidth,
                     .latency = 0.15 * machine.adapter.latency,
                     .growth = 3.5};
  machine.adapter.latency *= 0.8;
}

}  // namespace

Fitter::Fitter(std::span<const FitCase> cases, std::span<const FitCase> sample) : all_cases_(cases), cases_(sample) {
  for (const FitCase& one : cases) {
    const Layout layout = one.plan->shape().layout;
    reach_.across_nodes |= layout.nodes() > 1;
    reach_.within_nodes |= layout.most_per_node() > 1;
    nodes_ = std::max(nodes_, layout.nodes());
  }
}

Machine Fitter::fit(const Machine& start, bool may_choose_topology) {
  best_ = judged({start, start});
  for (int round = 0; round < 4; ++round) best_ = improved(best_, sensitivities(best_, coarse_parameters(reach_)));
  is_coarse_ = false;
  refine(best_);
  near_best_ = refine(best_);

  if (may_choose_topology && nodes_ >= hierarchy_arity * hierarchy_arity) choose({0.7, 0.4, 1.2}, 1, add_hierarchy);
  ignores_wild_rows_ = true;
  best_ = judged(best_);
  choose_protocols();
  choose({128, 8, 2, 512}, 0, [](Machine& m, double mib) { m.node.fresh_scratch = std::llround(mib * MiB); });

  cases_ = all_cases_;
  best_ = judged(best_);
  near_best_ = refine(best_);
  const double limit = static_cast<double>(best_.machine.messages.eager_limit) / KiB;
  choose({2 * limit, limit / 2, 4 * limit, limit / 4}, 0, set_eager_limit);
  near_best_ = refine(best_);
  return best_.machine;
}

// Limits lie between the powers of two, at which sizes are mostly measured.
void Fitter::choose_protocols() {
  // Only a slow link is ever shaped, or has its handshakes queue behind data.
  const bool may_be_tcp = reach_.across_nodes && best_.machine.adapter.bandwidth < fastest_tcp;
  if (may_be_tcp) choose({4, 16, 64}, 1, [](Machine& m, double kib) { m.adapter.burst = std::llround(kib * KiB); });
  choose({12, 24, 6, 48, 3, 96, 1.5, 192, 0.75, 384}, 2, set_eager_limit);
  choose({192, 96, 48, 24, 384, 768}, 0, [](Machine& m, double size) { m.messages.inline_limit = std::llround(size); });
  if (!may_be_tcp) return;
  choose({12, 24, 48, 96, 192}, 1, [](Machine& machine, double kib) {
    set_eager_limit(machine, kib);
    machine.messages.reverse_load = 0.5;
  });
  choose({12, 24, 48, 96, 192}, 2, [](Machine& machine, double kib) {
    set_eager_limit(machine, kib);
    machine.messages.reverse_load = 0.3;
    machine.messages.half_duplex = true;
  });
}

std::vector<std::string_view> Fitter::open_figures() const {
  std::vector<std::string_view> open;
  for (const FitParameter& parameter : fine_parameters(best_.machine, {true, true})) {
    // A surplus that is next to nothing has no effect when doubled, however well the node's bandwidth is known.
    const bool is_surplus = parameter.name == "adapter.bandwidth" || parameter.name == "memory.bandwidth";
    const double effect =
        near_best_.largest(parameter.name) / (is_surplus ? std::min(1.0, parameter.value(best_.machine)) : 1);
    if (effect * std::log(2) < usual_error) open.push_back(parameter.name);
  }
  return open;
}

// Their squares add up to a loss that a few wild rows cannot dominate.
std::vector<double> Fitter::errors(std::span<const Seconds> times) const {
  std::vector<double> errors(times.size());
  for (std::size_t i = 0; i < errors.size(); ++i) {
    const double error = std::log(std::max(times[i], 1e-12) / cases_[i].seconds) / usual_error;
    const double loss = ignores_wild_rows_ ? 4 * std::log1p(error * error / 4) : 2 * (std::hypot(1, error) - 1);
    errors[i] = std::copysign(usual_error * std::sqrt(cases_[i].weight * loss), error);
  }
  return errors;
}

Fitter::Guess Fitter::judged(Guess guess) {
  progress_.show(fmt::format("round {}", ++rounds_));
  guess.times = simulate_cases(guess.machine, cases_);
  if (is_coarse_) guess.prior = guess.machine;
  guess.score = sum_of_squares(distances(guess.machine, guess.prior, fine_parameters(guess.machine, reach_))) +
                oddness_of_limits(guess.machine);
  for (const double variance : variances(cases_, errors(guess.times))) {
    guess.score += say_of_one(cases_.size()) * std::log(variance);
  }
  return guess;
}

Sensitivities Fitter::sensitivities(const Guess& guess, std::vector<FitParameter> parameters) {
  return {guess.machine, guess.times, std::move(parameters), [&](const Machine& machine) {
            return judged({machine, guess.prior}).times;
          }};
}

// Finds the best machine by estimates alone, and goes as far towards it as simulation bears out.
Fitter::Guess Fitter::improved(const Guess& guess, const Sensitivities& near) {
  const std::vector<FitParameter>& parameters = near.parameters();
  const std::vector<double> from_prior = distances(guess.machine, guess.prior, parameters);
  const std::vector<double> variance = variances(cases_, errors(guess.times));
  const auto residuals = [&](const std::vector<double>& positions) {
    std::vector<double> all = errors(near.estimate(guess.times, positions));
    for (std::size_t i = 0; i < all.size(); ++i) all[i] *= std::sqrt(say_of_one(all.size()) / variance[i]);
    for (std::size_t i = 0; i < positions.size(); ++i)
      all.push_back(from_prior[i] + positions[i] / parameters[i].spread);
    return all;
  };
  std::vector<double> positions = least_squares(residuals, parameters.size());
  for (int attempt = 0; attempt < 3; ++attempt) {
    Guess next = judged({scaled(guess.machine, parameters, positions), guess.prior});
    if (next.score < guess.score) return next;
    for (double& position : positions) position /= 3;
  }
  return guess;
}

// Returns the sensitivities that it used.
Sensitivities Fitter::refine(Guess& guess) {
  Sensitivities near = sensitivities(guess, fine_parameters(guess.machine, reach_));
  guess = improved(improved(guess, near), near);
  return near;
}

// The other figures suit the present value, so each rival first gets them adjusted. The earlier of two equals wins.
void Fitter::choose(std::initializer_list<double> values, std::size_t finalists, const Setting& set) {
  std::vector<Guess> rivals;
  for (const double value : values) {
    Guess rival = best_;
    set(rival.machine, value);
    set(rival.prior, value);
    rival = judged(std::move(rival));
    if (rival.times != best_.times) rivals.push_back(improved(rival, near_best_));
  }
  if (rivals.empty()) return;
  best_ = improved(best_, near_best_);
  std::ranges::stable_sort(rivals, {}, &Guess::score);
  std::vector<Sensitivities> near(rivals.size(), near_best_);
  for (std::size_t i = 0; i < std::min(finalists, rivals.size()); ++i) near[i] = refine(rivals[i]);
  const auto first = to_size(std::ranges::min_element(rivals, {}, &Guess::score) - rivals.begin());
  const Guess& winner = rivals[first];
  if (winner.score >= best_.score - worth_a_change) return;
  best_ = winner;
  near_best_ = near[first];
}

}  // namespace tutti::calibrate
