#pragma once

#include <limits>
#include <optional>
#include <span>

#include "rank/objects/object.hpp"
#include "support/units.hpp"

namespace tutti::rank {

// Ranks that name no one member.
inline constexpr Rank no_process = std::numeric_limits<Rank>::min();
inline constexpr Rank any_process = no_process + 1;
inline constexpr Rank this_process = no_process + 2;  // as the root of a collective between two groups
constexpr bool is_symbolic(Rank rank) { return rank <= this_process; }

enum class Comparison : std::uint8_t { identical, congruent, similar, unequal };

// An ordered set of world ranks. One that is evenly spaced, as the world is, takes constant memory.
class Group final : public Object {
 public:
  Group(Rank first, Rank size) : first_(first), size_(size) {}
  explicit Group(std::vector<Rank> world_ranks);

  Rank size() const { return size_; }
  Rank world_rank(Rank rank) const { return listed_.empty() ? first_ + rank * stride_ : listed_[to_size(rank)]; }
  std::optional<Rank> rank_of(Rank world_rank) const;
  std::vector<Rank> world_ranks() const;

  Comparison compare(const Group& other) const;
  // Both check that the ranks are in the group, and distinct.
  Ref<Group> including(std::span<const Rank> ranks) const;
  Ref<Group> excluding(std::span<const Rank> ranks) const;
  Ref<Group> united_with(const Group& other) const;
  Ref<Group> intersected_with(const Group& other) const;
  Ref<Group> without(const Group& other) const;

 private:
  std::vector<Rank> members_where(const Group& other, bool contained) const;

  Rank first_ = 0;
  Rank stride_ = 1;
  Rank size_;
  std::vector<Rank> listed_;
  mutable std::vector<Rank> by_world_rank_;  // ranks, sorted when first needed
};

}  // namespace tutti::rank
