#pragma once

#include <memory>
#include <vector>

#include "collective/arguments.hpp"
#include "collective/selector.hpp"

namespace tutti::inline collective {

// The algorithm for calls of one shape, known to fit them, shared by all ranks and reusable for every such call.
// Its phases are chosen as they are first reached, so one thread at a time may use it. The selector must outlive it.
class Plan {
 public:
  Plan(const Selector& selector, const Shape& shape, const Spec& wanted = {})
      : Plan(selector, shape, wanted, nullptr) {}
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Shape& shape() const { return shape_; }
  const Decision& decision() const { return decision_; }
  bool is_native() const { return decision_.spec.is_native; }

  // One rank's steps. The executor, this plan and the arguments' tables must outlive them.
  Steps start(Executor& executor, const Arguments& arguments) const;

  struct PhasePlan {
    std::size_t phase;  // its position in the catalogue entry
    std::unique_ptr<Plan> plan;
  };
  // The plans of the phases in which rank 0 takes part with others when it is the root, in their order.
  std::vector<const PhasePlan*> phases() const;
  // The algorithm that runs, with those phases filled in.
  Spec full_spec() const;

 private:
  friend class Call;
  Plan(const Selector& selector, const Shape& shape, const Spec& wanted, const Plan* outer);
  void fall_back_until_fit();
  const Plan& phase_plan(std::size_t phase, const Shape& shape) const;
  Steps run(Executor& executor, const Group& group, const Operands& operands) const;

  const Selector* selector_;
  const Plan* outer_;
  Shape shape_;
  Decision decision_;
  mutable std::vector<PhasePlan> phases_;
  mutable std::vector<std::size_t>* survey_ = nullptr;  // while set, phases are noted here and not run
};

}  // namespace tutti::inline collective
