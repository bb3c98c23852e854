#include "calibrate/sensitivities.hpp"

#include <algorithm>
#include <cmath>

namespace tutti::calibrate {
namespace {

// Wide enough to step over the kinks that a simulated time has.
constexpr double slope_step = 0.1;

}  // namespace

Sensitivities::Sensitivities(const Machine& machine, std::span<const Seconds> times,
                             std::vector<FitParameter> parameters, const Simulate& simulate)
    : parameters_(std::move(parameters)) {
  for (const FitParameter& parameter : parameters_) {
    // Downward, since some have an upper limit.
    const double step = -std::min(slope_step, parameter.spread / 2);
    std::vector<double>& shares = shares_.emplace_back(simulate(scaled(machine, {parameter}, {step})));
    for (std::size_t i = 0; i < shares.size(); ++i) {
      const double change = times[i] > 0 ? shares[i] / times[i] - 1 : 0;
      shares[i] = change < 0 ? change / std::expm1(step) : -change / std::expm1(-step);
    }
  }
}

std::vector<Seconds> Sensitivities::estimate(std::span<const Seconds> times, std::span<const double> positions) const {
  std::vector<double> explained(times.size());
  std::vector<double> terms(times.size());
  for (std::size_t parameter = 0; parameter < shares_.size(); ++parameter) {
    const double factor = std::exp(positions[parameter]);
    for (std::size_t i = 0; i < times.size(); ++i) {
      const double share = shares_[parameter][i];
      explained[i] += std::abs(share);
      terms[i] += share > 0 ? share * factor : -share / factor;
    }
  }
  // Shares add up to more than 1 where parameters multiply each other, as a latency and the number of handshakes do.
  std::vector<Seconds> estimates(times.size());
  for (std::size_t i = 0; i < times.size(); ++i) {
    estimates[i] =
        times[i] * (explained[i] <= 1 ? 1 - explained[i] + terms[i] : std::pow(terms[i] / explained[i], explained[i]));
  }
  return estimates;
}

double Sensitivities::largest(std::string_view name) const {
  const auto parameter = std::ranges::find(parameters_, name, &FitParameter::name);
  if (parameter == parameters_.end()) return 0;
  const auto [least, most] = std::ranges::minmax(shares_[to_size(parameter - parameters_.begin())]);
  return std::max(-least, most);
}

}  // namespace tutti::calibrate
