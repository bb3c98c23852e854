#pragma once

#include <map>
#include <memory>
#include <string>

#include "calibrate/measurements.hpp"
#include "collective/plan.hpp"

namespace tutti::calibrate {

// What a measurement times:
//   ring, openmpi:4      Tutti's implementation of a SPEC (or, in other people's files, whatever bears that name)
//   native               the MPI library's own choice
//   native:openmpi:4     the library's own implementation, forced; settings may follow as in a SPEC
struct MeasuredAlgorithm {
  bool in_library = false;
  std::string vendor;        // "openmpi" in openmpi:4 and native:openmpi:4; otherwise empty
  std::string vendors_name;  // and "4"
  Spec spec;  // how Tutti models it: native for the library's choice, auto if Tutti has no such algorithm
};

// Throws InputError if the text starts with no "native:" and is no SPEC.
MeasuredAlgorithm parse_measured_algorithm(Collective collective, std::string_view text);

// Finds the steps behind a measurement. A vendor's algorithm falls back and chooses its phases as that vendor does,
// and any other as the default selector does.
class RowPlanner {
 public:
  // `native_selector` stands for the library in rows of `native`.
  explicit RowPlanner(std::string native_selector = "") : native_selector_(std::move(native_selector)) {}

  // Null if Tutti has no model of the row. The planner must outlive the plan. Throws as parse_measured_algorithm()
  // does.
  std::unique_ptr<Plan> plan(const Measurement& row);

 private:
  std::string native_selector_;
  std::map<std::string, std::unique_ptr<Selector>> selectors_;
};

}  // namespace tutti::calibrate
