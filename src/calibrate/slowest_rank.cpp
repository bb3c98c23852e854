#include "calibrate/slowest_rank.hpp"

#include "calibrate/cases.hpp"

namespace tutti::calibrate {

std::vector<Measurement> with_slowest_ranks(std::vector<Measurement> rows, const Machine& machine,
                                            const std::string& native_selector) {
  RowPlanner planner(native_selector);
  std::vector<std::string> no_notes;
  std::vector<FitCase> cases = cases_in(rows, planner, no_notes);
  const std::int64_t most_nodes = fixed_nodes(machine);
  std::erase_if(cases, [&](const FitCase& one) {
    return !hides_slowest_rank(rows[one.rows[0]]) || (most_nodes > 0 && one.plan->shape().layout.nodes() > most_nodes);
  });
  const std::vector<Prediction> predictions = predict_cases(machine, cases);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (predictions[i].mean_seconds <= 0) continue;
    for (const std::size_t row : cases[i].rows)
      rows[row].seconds *= predictions[i].seconds / predictions[i].mean_seconds;
  }
  return rows;
}

}  // namespace tutti::calibrate
