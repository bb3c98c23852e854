#include "rank/objects/group.hpp"

#include <algorithm>
#include <numeric>

#include "rank/objects/error.hpp"

namespace tutti::rank {

Group::Group(std::vector<Rank> world_ranks) : size_(static_cast<Rank>(world_ranks.size())) {
  if (size_ > 0) first_ = world_ranks[0];
  if (size_ > 1) stride_ = world_ranks[1] - first_;
  const auto uneven = std::ranges::adjacent_find(world_ranks, [this](Rank a, Rank b) { return b - a != stride_; });
  if (uneven != world_ranks.end()) listed_ = std::move(world_ranks);
}

std::optional<Rank> Group::rank_of(Rank wanted) const {
  Rank rank = (wanted - first_) / stride_;
  if (!listed_.empty()) {
    const auto in_world = [this](Rank member) { return world_rank(member); };
    if (by_world_rank_.empty()) {
      by_world_rank_.resize(listed_.size());
      std::iota(by_world_rank_.begin(), by_world_rank_.end(), 0);
      std::ranges::sort(by_world_rank_, {}, in_world);
    }
    const auto found = std::ranges::lower_bound(by_world_rank_, wanted, {}, in_world);
    rank = found == by_world_rank_.end() ? size_ : *found;
  }
  if (rank < 0 || rank >= size_ || world_rank(rank) != wanted) return std::nullopt;
  return rank;
}

std::vector<Rank> Group::world_ranks() const {
  std::vector<Rank> members(to_size(size_));
  for (Rank rank = 0; rank < size_; ++rank) members[to_size(rank)] = world_rank(rank);
  return members;
}

Comparison Group::compare(const Group& other) const {
  if (size_ != other.size_) return Comparison::unequal;
  if (first_ == other.first_ && stride_ == other.stride_ && listed_ == other.listed_) return Comparison::identical;
  return members_where(other, false).empty() ? Comparison::similar : Comparison::unequal;
}

std::vector<Rank> Group::members_where(const Group& other, bool contained) const {
  std::vector<Rank> members = world_ranks();
  std::erase_if(members, [&](Rank member) { return other.rank_of(member).has_value() != contained; });
  return members;
}

Ref<Group> Group::including(std::span<const Rank> ranks) const {
  std::vector<bool> seen(to_size(size_));
  std::vector<Rank> members;
  members.reserve(ranks.size());
  for (const Rank rank : ranks) {
    if (seen[to_size(rank_below(size_, rank, "rank"))]) fail(Fault::rank, "rank {} is listed twice", rank);
    seen[to_size(rank)] = true;
    members.push_back(world_rank(rank));
  }
  return make<Group>(std::move(members));
}

Ref<Group> Group::excluding(std::span<const Rank> ranks) const { return without(*including(ranks)); }

Ref<Group> Group::united_with(const Group& other) const {
  std::vector<Rank> members = world_ranks();
  std::ranges::copy(other.members_where(*this, false), std::back_inserter(members));
  return make<Group>(std::move(members));
}

Ref<Group> Group::intersected_with(const Group& other) const { return make<Group>(members_where(other, true)); }

Ref<Group> Group::without(const Group& other) const { return make<Group>(members_where(other, false)); }

}  // namespace tutti::rank
