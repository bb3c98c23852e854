#include "select/vendors/mvapich2/mvapich2.hpp"

#include <fmt/core.h>

#include "tune/targets/variables.hpp"

namespace tutti::tune {
namespace {

// MVAPICH2 2.3 takes one number for all sizes.
class Mvapich2Target final : public VariablesTarget {
 public:
  explicit Mvapich2Target(Promises promises) : promises_(promises) {}

  std::string library() const override { return "mvapich2"; }
  bool chooses_by_size(Collective /*collective*/) const override { return false; }

 private:
  std::string_view title() const override { return "MVAPICH2"; }

  std::string assignment(const Outcome& outcome) const override {
    return fmt::format("{}={}", mvapich2_variable(outcome.tuning_case.collective),
                       outcome.bands.at(0).candidate.choice.number);
  }

  std::string danger_of(const Choice& choice) const override {
    if (choice.listed == "in_place_swap") return "it is only for calls in place";
    return needs_commutativity(choice.spec) && !promises_.commutative ? "it needs --commutative" : "";
  }

  Promises promises_;
};

}  // namespace

std::unique_ptr<Target> mvapich2_target(Promises promises) { return std::make_unique<Mvapich2Target>(promises); }

}  // namespace tutti::tune
