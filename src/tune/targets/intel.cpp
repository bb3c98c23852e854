#include "select/vendors/intel/intel.hpp"

#include <fmt/format.h>

#include "support/error.hpp"
#include "tune/targets/coverage.hpp"
#include "tune/targets/variables.hpp"

namespace tutti::tune {
namespace {

// Every number keeps the order of operands where it matters, so none needs a promise.
class IntelTarget final : public VariablesTarget {
 public:
  std::string library() const override { return "intel"; }

 private:
  std::string_view title() const override { return "Intel MPI"; }

  // Rising ranges without gaps or an @, and a bare number last: the one form that Intel MPI obeys as it is written.
  std::string assignment(const Outcome& outcome) const override {
    const Collective collective = outcome.tuning_case.collective;
    std::string value;
    Bytes from = 0;
    for (const auto& [up_to, candidate] : outcome.bands) {
      value += std::to_string(candidate.choice.number);
      const Bytes to = bound_as(intel_variable_lookup(collective), outcome.tuning_case, up_to);
      if (to >= largest_intel_bound) break;
      value += fmt::format(":{}-{};", std::exchange(from, to + 1), to);
    }
    if (value.size() > longest_intel_value) {
      throw InputError(
          fmt::format("{} needs more ranges than Intel MPI reads; raise --tolerance", name_of(collective)));
    }
    return fmt::format("{}={}", intel_variable(collective), shell_word(value));
  }
};

}  // namespace

std::unique_ptr<Target> intel_target(Promises /*promises*/) { return std::make_unique<IntelTarget>(); }

}  // namespace tutti::tune
