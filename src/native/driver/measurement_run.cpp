#include "native/driver/measurement_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "native/driver/launcher.hpp"
#include "select/vendors/vendor.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tutti::native {
namespace {

// What the libraries read only at start-up. The user's own settings stay.
void prepare_libraries(std::span<const calibrate::Measurement> expected) {
  std::map<Collective, std::set<std::pair<std::string, std::string>>> in_library;  // vendors, and their names
  for (const calibrate::Measurement& row : expected) {
    const calibrate::MeasuredAlgorithm measured = calibrate::parse_measured_algorithm(row.collective, row.algorithm);
    if (measured.in_library) in_library[row.collective].emplace(measured.vendor, measured.vendors_name);
  }
  for (const auto& [collective, algorithms] : in_library) {
    for (const auto& [vendor_name, algorithm] : algorithms) {
      const Vendor* vendor = find_vendor(vendor_name);
      if (vendor == nullptr || vendor->start_up_variables == nullptr) continue;
      if (vendor->forces_at_start_up && algorithms.size() > 1) continue;
      for (const auto& [name, value] : vendor->start_up_variables(collective, algorithm)) {
        setenv(name.c_str(), value.c_str(), 0);
      }
    }
  }
}

// Puts the settings that differ from the vendor's own into the trial, and returns why it cannot run, if so.
std::string describe_forced(const calibrate::Measurement& row, const calibrate::MeasuredAlgorithm& measured,
                            Trial& trial) {
  trial.vendor = measured.vendor;
  trial.forced = measured.vendors_name;
  if (trial.forced.empty()) return "write the library's algorithm with its vendor, as in native:openmpi:4";
  if (row.algorithm.find('(') == std::string::npos) return "";
  if (measured.spec.is_auto()) return "the algorithm or one of its settings is unknown";
  const Spec bare = parse_spec(row.collective, fmt::format("{}:{}", trial.vendor, trial.forced));
  if (measured.spec.phases != bare.phases) return "the library chooses the phases itself";
  for (std::size_t i = 0; i < bare.parameters.size(); ++i) {
    const std::int64_t value = measured.spec.parameters[i];
    if (value != bare.parameters[i]) trial.settings.emplace(bare.algorithm->parameters[i].name, value);
  }
  return "";
}

}  // namespace

MeasurementRun::MeasurementRun(const std::string& library, std::string output,
                               std::span<const calibrate::Measurement> expected)
    : output_(std::move(output)) {
  if (!launcher_rank() && library.empty()) {
    throw InputError("measuring needs a real MPI job; put your launcher in front, as in: mpirun -np 8 tutti ...");
  }
  if (!output_.empty() && launcher_rank().value_or(0) == 0) check_writable(output_);
  prepare_libraries(expected);
  stopwatch_ = &start_stopwatch(library);
  const Layout layout = stopwatch_->layout();
  if (layout.size() < 2) {
    finish();
    throw InputError("measuring needs at least 2 ranks");
  }
  if (!speaks()) return;
  fmt::print(stderr, "tutti: {}, {} ranks, {} per node\n", stopwatch_->library_version(), layout.size(),
             layout.most_per_node());
  if (layout.size() < stopwatch_->launched_ranks()) {
    fmt::print(stderr, "tutti: the nodes hold unequal numbers of ranks, so {} of them stay idle\n",
               stopwatch_->launched_ranks() - layout.size());
  }
}

std::string MeasurementRun::describe(const calibrate::Measurement& row, Trial& trial) {
  const calibrate::MeasuredAlgorithm measured = calibrate::parse_measured_algorithm(row.collective, row.algorithm);
  if (measured.spec.is_native) return "";
  if (measured.in_library) return describe_forced(row, measured, trial);
  const std::unique_ptr<Plan> plan = planner_.plan(row);
  // A row must be the time of what it names.
  if (!measured.spec.is_auto() && !plan->decision().fallbacks.empty()) {
    return "it " + plan->decision().fallbacks.front().reason;
  }
  trial.spec = plan->full_spec().text();
  return "";
}

Timing MeasurementRun::measure(calibrate::Measurement row, Seconds budget) {
  Trial trial{row.collective, Layout::in_blocks(row.ranks, row.ranks_per_node), row.bytes};
  Timing timing{.refusal = describe(row, trial)};
  if (timing.refusal.empty()) timing = stopwatch_->time(trial, budget);
  if (!timing.refusal.empty()) return timing;
  row.seconds = std::max(timing.median, 1e-9);
  rows_.push_back(std::move(row));
  if (speaks() && !output_.empty()) save_last_row();
  return timing;
}

// Row by row, so that a job that is interrupted or killed keeps what it has. An old file stays until there is a row.
void MeasurementRun::save_last_row() const {
  const std::string csv = calibrate::measurements_csv(std::span(rows_).last(1));
  if (rows_.size() == 1) return write_file(output_, csv);
  std::ofstream file(output_, std::ios::app);
  file << csv.substr(csv.find('\n') + 1) << std::flush;
  if (!file) throw InputError(fmt::format("cannot write '{}'", output_));
}

}  // namespace tutti::native
