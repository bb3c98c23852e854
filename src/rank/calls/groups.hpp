#pragma once

#include <array>

#include "rank/calls/arguments.hpp"

namespace tutti::rank {

inline int from_comparison(Comparison comparison) {
  constexpr std::array results = {MPI_IDENT, MPI_CONGRUENT, MPI_SIMILAR, MPI_UNEQUAL};
  return results[static_cast<std::size_t>(comparison)];
}

inline void set_group(Handles<Group> result, const Ref<Group>& group) {
  result.set(group->size() == 0 ? find<Group>(MPI_GROUP_EMPTY) : group);
}

using RankRange = int[3];

inline std::vector<Rank> ranks_in(const Group& group, int count, const RankRange* ranges) {
  std::vector<Rank> ranks;
  for (const auto& [first, last, stride] : std::span(ranges, to_size(non_negative(count, "count", Fault::argument)))) {
    const Count distance = Count{last} - first;
    if (stride == 0 || distance * stride < 0)
      fail(Fault::argument, "a stride of {} does not lead from {} to {}", stride, first, last);
    for (Count step = 0; step <= distance / stride; ++step)
      ranks.push_back(rank_below(group.size(), first + step * stride, "rank"));
  }
  return ranks;
}

namespace local {

inline void Group_size(const Group& group, int& size) { size = group.size(); }
inline void Group_rank(const Group& group, int& rank) {
  rank = group.rank_of(client::world_rank()).value_or(MPI_UNDEFINED);
}
inline void Group_compare(const Group& a, const Group& b, int& result) { result = from_comparison(a.compare(b)); }
inline void Group_free(Handles<Group> group) { group.free(); }

inline void Group_translate_ranks(const Group& from, int count, Integers ranks, const Group& to, Pointer<int> results) {
  for (int i = 0; i < non_negative(count, "count", Fault::argument); ++i) {
    results[i] = ranks[i] == MPI_PROC_NULL
                     ? MPI_PROC_NULL
                     : to.rank_of(from.world_rank(rank_below(from.size(), ranks[i], "rank"))).value_or(MPI_UNDEFINED);
  }
}

inline void Group_union(const Group& a, const Group& b, Handles<Group> result) { set_group(result, a.united_with(b)); }
inline void Group_intersection(const Group& a, const Group& b, Handles<Group> result) {
  set_group(result, a.intersected_with(b));
}
inline void Group_difference(const Group& a, const Group& b, Handles<Group> result) { set_group(result, a.without(b)); }

inline void Group_incl(const Group& group, int count, Integers ranks, Handles<Group> result) {
  result.clear();
  set_group(result, group.including(ranks.first<Rank>(count)));
}

inline void Group_excl(const Group& group, int count, Integers ranks, Handles<Group> result) {
  result.clear();
  set_group(result, group.excluding(ranks.first<Rank>(count)));
}

inline void Group_range_incl(const Group& group, int count, const RankRange* ranges, Handles<Group> result) {
  result.clear();
  set_group(result, group.including(ranks_in(group, count, ranges)));
}

inline void Group_range_excl(const Group& group, int count, const RankRange* ranges, Handles<Group> result) {
  result.clear();
  set_group(result, group.excluding(ranks_in(group, count, ranges)));
}

}  // namespace local
}  // namespace tutti::rank
