#include "calibrate/measured_algorithm.hpp"

#include "select/load.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::calibrate {

MeasuredAlgorithm parse_measured_algorithm(Collective collective, std::string_view text) {
  constexpr std::string_view library_prefix = "native:";
  std::string name = lower_trimmed(text);
  MeasuredAlgorithm measured{.in_library = name == "native" || name.starts_with(library_prefix)};
  if (name.starts_with(library_prefix)) name.erase(0, library_prefix.size());
  if (const std::size_t colon = name.find(':'); colon < name.find('(')) {
    measured.vendor = name.substr(0, colon);
    measured.vendors_name = name.substr(colon + 1, name.find('(') - colon - 1);
  }
  try {
    measured.spec = parse_spec(collective, name);
  } catch (const InputError&) {
    if (!measured.in_library) throw;
  }
  return measured;
}

std::unique_ptr<Plan> RowPlanner::plan(const Measurement& row) {
  const MeasuredAlgorithm measured = parse_measured_algorithm(row.collective, row.algorithm);
  const bool by_library = measured.spec.is_native;
  if (by_library ? native_selector_.empty() : measured.in_library && measured.spec.is_auto()) return nullptr;
  std::string name = by_library ? native_selector_ : measured.vendor;
  if (!by_library && name == "mpich") name = "mpich-generic";
  if (!by_library && name == "smpi") name.clear();
  std::unique_ptr<Selector>& selector = selectors_[name];
  if (!selector) selector = load_selector({.selector = name}).selector;
  const Shape shape = regular_shape(row.collective, Layout::in_blocks(row.ranks, row.ranks_per_node), row.bytes);
  return std::make_unique<Plan>(*selector, shape, by_library ? Spec() : measured.spec);
}

}  // namespace tutti::calibrate
