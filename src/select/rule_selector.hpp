#pragma once

#include <map>

#include "collective/selector.hpp"
#include "select/rules.hpp"

namespace tutti {

// The rule engine, which serves every selector.
class RuleSelector final : public Selector {
 public:
  // Without a real library, and in a phase, `native` passes the call to the layer below.
  explicit RuleSelector(Layers layers, bool on_real_mpi = false);

  Decision decide(const Shape& shape, const Spec& wanted) const override;
  const Layers& layers() const { return layers_; }

 private:
  void note_phases(const Spec& spec, std::size_t layer);
  void look_up(const Shape& shape, Decision& decision) const;

  Layers layers_;
  bool on_real_mpi_;
  // A phase that a choice spells out is subject to the substitutions of the first layer that does so. By fingerprint.
  std::array<std::map<std::uint64_t, std::size_t>, all_collectives.size()> layer_of_phase_;
};

}  // namespace tutti
