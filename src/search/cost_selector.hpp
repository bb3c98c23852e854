#pragma once

#include <map>

#include "search/explore.hpp"

namespace tutti::search {

// How hard a choice is looked for.
enum class Effort : std::uint8_t {
  none,        // the rules' choice stands
  budgeted,    // estimates for a class of sizes, and simulations of the closest if they are cheap
  exhaustive,  // simulations of every algorithm, at the very size
};

// Chooses the algorithm that takes the least time on a platform, and remembers the choice for each shape.
// A choice depends on the shape alone, never on what was asked before. A plug-in's algorithm may be wrong, so it is
// chosen only by an exhaustive search.
class CostSelector final : public Selector {
 public:
  // Given a call or a phase, and what the rules make of it.
  using Policy = std::function<Effort(const Shape&, const Decision&)>;

  // The platform must outlive it. The rules' choice is where a search starts. Without a policy, all are budgeted.
  CostSelector(const Platform& platform, const Placement& placement, std::unique_ptr<Selector> rules,
               Policy policy = {});

  Decision decide(const Shape& shape, const Spec& wanted) const override;
  Effort effort_for(const Shape& shape) const;

  // Up to `count` algorithms that are worth timing for such a call, the most promising first, with their phases filled
  // in. It only estimates, and simulates nothing. `bytes` is the vector or one block, which for a collective with
  // private counts the shape does not tell.
  std::vector<Spec> shortlist(const Shape& shape, Bytes bytes, std::size_t count) const;

  // Every algorithm of the catalogue that fits, with phases chosen by this selector. The shape must outlive it.
  Field field_for(const Shape& shape) const { return field_among(algorithms_of(shape.collective), shape); }
  const CostEstimator& estimator() const { return estimator_; }

 private:
  // A call as it is searched: equal blocks of one size, on nodes that stand for the true ones.
  struct Key {
    Collective collective;
    Scope scope;
    Bytes bytes;
    Bytes element_bytes;
    std::array<bool, 4> flags;
    Rank ranks;
    Rank per_node;
    std::vector<Node> node_of;  // empty if ranks fill the nodes in blocks
    Effort effort;

    auto operator<=>(const Key&) const = default;
  };
  struct Pick {
    Spec spec;  // auto if nothing can be simulated
    std::string reason;
  };
  struct Finalist {
    Spec spec;
    Estimate quick;
    double correction = 1;  // what a closer look has made of that
    bool was_simulated = false;

    Seconds seconds() const { return quick.seconds * correction; }
    double score() const;
  };
  class Stage;

  static Key key_of(const Shape& shape, Bytes bytes, Effort effort);
  Effort effort_for(const Shape& shape, const Decision& by_rules) const;
  Field field_among(std::span<const Algorithm> algorithms, const Shape& shape) const;
  const std::vector<Finalist>& finalists_for(Key key) const;
  Pick pick_within_budget(const Key& key) const;
  void check_leaders(std::vector<Finalist>& finalists, const Stage& stage) const;
  Pick pick_for_all_sizes(const Key& key) const;
  Pick pick_by_simulation(const Key& key) const;
  std::vector<Spec> with_shared_adapters(const Plan& plan) const;
  template <typename Value>
  const Value& remembered(std::map<Key, Value>& known, const Key& key, const auto& find) const;

  CostEstimator estimator_;
  std::unique_ptr<Selector> rules_;
  Policy policy_;
  mutable std::mutex mutex_;
  mutable std::map<Key, std::vector<Finalist>> finalists_;
  mutable std::map<Key, Pick> picks_;
};

}  // namespace tutti::search
