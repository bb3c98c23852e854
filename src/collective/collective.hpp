#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tutti::inline collective {

enum class Collective : std::uint8_t {
  allgather,
  allgatherv,
  allreduce,
  alltoall,
  alltoallv,
  alltoallw,
  barrier,
  bcast,
  exscan,
  gather,
  gatherv,
  reduce,
  reduce_scatter,
  reduce_scatter_block,
  scan,
  scatter,
  scatterv,
};

// What sets one collective apart from the others.
struct CollectiveKind {
  // Where the data goes: one vector for all, a block from each rank, a block to each, or one between each pair.
  enum class Data : std::uint8_t { none, vector, gathered, scattered, exchanged };
  // Blocks are all equal, or differ by counts that every rank knows, or by counts that no rank knows in full.
  enum class Counts : std::uint8_t { equal, known_to_all, known_to_some };
  enum class Root : bool { no, yes };
  enum class Reduces : std::uint8_t { no, all_ranks, lower_ranks };

  std::string_view name;
  Data data;
  Counts counts = Counts::equal;
  Root root = Root::no;
  Reduces reduces = Reduces::no;
};

// In the order of Collective.
inline constexpr auto collective_kinds = [] {
  using Root = CollectiveKind::Root;
  using Reduces = CollectiveKind::Reduces;
  using enum CollectiveKind::Data;
  using enum CollectiveKind::Counts;
  return std::to_array<CollectiveKind>({
      {"allgather", gathered},
      {"allgatherv", gathered, known_to_all},
      {"allreduce", vector, equal, Root::no, Reduces::all_ranks},
      {"alltoall", exchanged},
      {"alltoallv", exchanged, known_to_some},
      {"alltoallw", exchanged, known_to_some},
      {"barrier", none},
      {"bcast", vector, equal, Root::yes},
      {"exscan", vector, equal, Root::no, Reduces::lower_ranks},
      {"gather", gathered, equal, Root::yes},
      {"gatherv", gathered, known_to_some, Root::yes},
      {"reduce", vector, equal, Root::yes, Reduces::all_ranks},
      {"reduce_scatter", scattered, known_to_all, Root::no, Reduces::all_ranks},
      {"reduce_scatter_block", scattered, equal, Root::no, Reduces::all_ranks},
      {"scan", vector, equal, Root::no, Reduces::lower_ranks},
      {"scatter", scattered, equal, Root::yes},
      {"scatterv", scattered, known_to_some, Root::yes},
  });
}();

inline constexpr auto all_collectives = [] {
  std::array<Collective, collective_kinds.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Collective>(i);
  return all;
}();

inline constexpr auto collective_names = [] {
  std::array<std::string_view, collective_kinds.size()> names{};
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = collective_kinds[i].name;
  return names;
}();

constexpr std::size_t index_of(Collective c) { return static_cast<std::size_t>(c); }
constexpr const CollectiveKind& kind_of(Collective c) { return collective_kinds[index_of(c)]; }
constexpr std::string_view name_of(Collective c) { return kind_of(c).name; }

// Takes any letter case and an "MPI_" prefix. Throws InputError.
Collective parse_collective(std::string_view name);

constexpr bool has_root(Collective c) { return kind_of(c).root == CollectiveKind::Root::yes; }
constexpr bool reduces(Collective c) { return kind_of(c).reduces != CollectiveKind::Reduces::no; }
constexpr bool is_scan(Collective c) { return kind_of(c).reduces == CollectiveKind::Reduces::lower_ranks; }
constexpr bool gathers(Collective c) { return kind_of(c).data == CollectiveKind::Data::gathered; }
constexpr bool gathers_to_root(Collective c) { return gathers(c) && has_root(c); }
constexpr bool gathers_to_all(Collective c) { return gathers(c) && !has_root(c); }
constexpr bool scatters_from_root(Collective c) {
  return kind_of(c).data == CollectiveKind::Data::scattered && has_root(c);
}
constexpr bool is_alltoall(Collective c) { return kind_of(c).data == CollectiveKind::Data::exchanged; }

// Whether a call's count is that of a whole vector rather than of each rank's block.
constexpr bool counts_a_vector(Collective c) { return kind_of(c).data == CollectiveKind::Data::vector; }
// Whether a call's count is that of all its blocks, which may differ, and not that of one.
constexpr bool counts_all_blocks(Collective c) { return kind_of(c).counts == CollectiveKind::Counts::known_to_all; }
// Whether no rank knows every count, so that a choice cannot depend on the size.
constexpr bool has_private_counts(Collective c) { return kind_of(c).counts == CollectiveKind::Counts::known_to_some; }
constexpr bool allows_ragged_blocks(Collective c) { return kind_of(c).counts != CollectiveKind::Counts::equal; }
// The collective whose algorithms of the same name send the same messages when all blocks are equal.
constexpr Collective regular_form(Collective c) {
  using enum Collective;
  if (is_alltoall(c)) return alltoall;
  if (c == reduce_scatter_block) return reduce_scatter;
  return c == allgatherv ? allgather : c;
}
constexpr bool allows_in_place(Collective c) { return c != Collective::barrier && c != Collective::bcast; }

}  // namespace tutti::inline collective
