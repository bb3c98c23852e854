#pragma once

#include <functional>
#include <span>

#include "calibrate/fit_parameters.hpp"

namespace tutti::calibrate {

// How the times of some cases respond to each parameter near one machine. It stands in for the simulator while a fit
// searches, since a time is nearly a sum of terms that each grow or shrink in proportion to one parameter.
class Sensitivities {
 public:
  using Simulate = std::function<std::vector<Seconds>(const Machine& machine)>;

  Sensitivities() = default;
  // `times` are those of `machine`. Simulates once for each parameter.
  Sensitivities(const Machine& machine, std::span<const Seconds> times, std::vector<FitParameter> parameters,
                const Simulate& simulate);

  const std::vector<FitParameter>& parameters() const { return parameters_; }
  // What becomes of `times` when each parameter is scaled by the exponential of its position.
  std::vector<Seconds> estimate(std::span<const Seconds> times, std::span<const double> positions) const;
  // The largest share of any case's time that is due to the named parameter; 0 if there is none such.
  double largest(std::string_view name) const;

 private:
  std::vector<FitParameter> parameters_;
  std::vector<std::vector<double>> shares_;  // by parameter, then by case; negative where more of it takes less time
};

}  // namespace tutti::calibrate
