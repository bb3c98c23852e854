#pragma once

#include <map>

#include "collective/selector.hpp"
#include "select/rules.hpp"

namespace tutti::inline select {

// The rule engine, which serves every selector.
class RuleSelector final : public Selector {
 public:
  // Without a real library, and in a phase, `native` passes the call to the layer below.
  explicit RuleSelector(Layers layers, bool on_real_mpi = false);

  Decision decide(const Shape& shape, const Spec& wanted) const override;
  const Layers& layers() const { return *layers_; }

 private:
  void substitute_phase(const Shape& shape, Decision& decision) const;
  void look_up(const Shape& shape, Decision& decision) const;

  std::shared_ptr<const Layers> layers_;
  bool on_real_mpi_;
  // The first layer in which a choice spells out a phase, by the phase's collective and fingerprint.
  Lazy<std::map<std::pair<Collective, std::uint64_t>, std::size_t>> layer_of_phase_;
};

// Whether one of its rules covers the call, if only to say `auto` or `native`.
bool has_rule_for(const RuleSet& layer, const Shape& shape);

}  // namespace tutti::inline select
