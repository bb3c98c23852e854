#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "collective/selector.hpp"
#include "platform/platform.hpp"

namespace tutti::inline sim {

// The `automatic` selector: for each shape of call, simulates the base selector's choice and every algorithm of the
// catalogue that fits, and remembers the fastest. The base decides phases, other collectives, and the calls whose
// size no rank knows.
class FastestSelector final : public Selector {
 public:
  // The platform must outlive it.
  FastestSelector(const Platform& platform, const Placement& placement, std::unique_ptr<Selector> base,
                  std::vector<Collective> searched);

  Decision decide(const Shape& shape, const Spec& wanted) const override;

 private:
  Spec search(const Shape& shape, const Placement& placement) const;

  const Platform& platform_;
  std::vector<HostId> hosts_;  // in use, in order
  std::unique_ptr<Selector> base_;
  std::vector<Collective> searched_;

  using Key = std::tuple<Collective, Count, Bytes, std::array<bool, 4>, Placement>;
  mutable std::mutex mutex_;
  mutable std::map<Key, Spec> fastest_;
};

}  // namespace tutti::inline sim
