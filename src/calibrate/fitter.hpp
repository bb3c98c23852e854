#pragma once

#include <functional>

#include "calibrate/cases.hpp"
#include "calibrate/sensitivities.hpp"
#include "support/progress.hpp"

namespace tutti::calibrate {

// Finds the machine that is likeliest, given the cases and what machines are usually like. The worse the cases can be
// fitted, the less they count against the latter.
class Fitter {
 public:
  // `sample` are some of the cases, enough to choose among protocols and topologies.
  Fitter(std::span<const FitCase> cases, std::span<const FitCase> sample);

  Machine fit(const Machine& start, bool may_choose_topology);
  // After fit(): the figures whose doubling would change no time by as much as the usual error.
  std::vector<std::string_view> open_figures() const;

 private:
  struct Guess {
    Machine machine;
    Machine prior;               // what would be expected if there were no cases
    std::vector<Seconds> times;  // of the cases in use
    double score = 0;            // twice the negative logarithm of its probability, up to a constant
  };
  // Sets one of some values.
  using Setting = std::function<void(Machine& machine, double value)>;

  std::vector<double> errors(std::span<const Seconds> times) const;
  Guess judged(Guess guess);
  Sensitivities sensitivities(const Guess& guess, std::vector<FitParameter> parameters);
  Guess improved(const Guess& guess, const Sensitivities& near);
  Sensitivities refine(Guess& guess);
  void choose(std::initializer_list<double> values, std::size_t finalists, const Setting& set);
  void choose_protocols();

  Guess best_;
  Sensitivities near_best_;
  std::span<const FitCase> all_cases_;
  std::span<const FitCase> cases_;  // those in use
  Reach reach_;
  Node nodes_ = 1;
  Progress progress_{"fitting"};
  int rounds_ = 0;
  bool is_coarse_ = true;           // the prior still moves with the machine
  bool ignores_wild_rows_ = false;  // which is safe only near the end, when most rows fit
};

}  // namespace tutti::calibrate
