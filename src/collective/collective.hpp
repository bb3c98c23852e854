#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tutti {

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

inline constexpr std::array<std::string_view, 17> collective_names = {
    "allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "alltoallw",      "barrier",
    "bcast",     "exscan",     "gather",    "gatherv",  "reduce",    "reduce_scatter", "reduce_scatter_block",
    "scan",      "scatter",    "scatterv"};

inline constexpr auto all_collectives = [] {
  std::array<Collective, collective_names.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Collective>(i);
  return all;
}();

constexpr std::size_t index_of(Collective collective) { return static_cast<std::size_t>(collective); }
constexpr std::string_view name_of(Collective collective) { return collective_names[index_of(collective)]; }

// Takes any letter case and an "MPI_" prefix. Throws InputError.
Collective parse_collective(std::string_view name);

constexpr bool reduces(Collective c) {
  using enum Collective;
  return c == allreduce || c == reduce || c == reduce_scatter || c == reduce_scatter_block || c == scan || c == exscan;
}

constexpr bool has_root(Collective c) {
  using enum Collective;
  return c == bcast || c == reduce || c == gather || c == gatherv || c == scatter || c == scatterv;
}

// Whether a call's count is that of all its blocks, which may differ, and not that of one.
constexpr bool counts_all_blocks(Collective c) {
  return c == Collective::allgatherv || c == Collective::reduce_scatter;
}

// Whether no rank knows every count, so that a choice cannot depend on the size.
constexpr bool has_private_counts(Collective c) {
  using enum Collective;
  return c == gatherv || c == scatterv || c == alltoallv || c == alltoallw;
}

}  // namespace tutti
