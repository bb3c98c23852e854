#pragma once

#include <initializer_list>

#include "collective/declarations.hpp"

namespace tutti::inline collective {

using Family = std::vector<Algorithm>;

// The catalogue, in the order in which it is listed.
Family allgather_algorithms();
Family allgather_by_node_algorithms();
Family allreduce_algorithms();
Family allreduce_composed_algorithms();
Family alltoall_algorithms();
Family alltoall_combining_algorithms();
Family barrier_algorithms();
Family bcast_algorithms();
Family bcast_by_node_algorithms();
Family gather_algorithms();
Family pipelined_by_node_algorithms();
Family reduce_algorithms();
Family reduce_scatter_algorithms();
Family scan_algorithms();
Family scatter_algorithms();

// Enters the same algorithms under each of the collectives.
Family for_collectives(std::initializer_list<Collective> collectives, const Family& family);
// Marks them all as right when input and output overlap.
Family in_place(Family family);
Family operator+(Family first, const Family& second);

// Sources that several entries cite.
namespace origins {
inline constexpr std::string_view folklore = "folklore";
inline constexpr std::string_view mpich_paper = "Thakur, Rabenseifner and Gropp 2005";
inline constexpr std::string_view bruck = "Bruck, Ho, Kipnis, Upfal and Weathersby 1997";
inline constexpr std::string_view two_trees = "Sanders, Speck and Träff 2009";
inline constexpr std::string_view circulant = "Träff 2024";
inline constexpr std::string_view rabenseifner = "Rabenseifner 2004";
inline constexpr std::string_view multiplying = "Ruefenacht, Bull and Booth 2016";
}  // namespace origins

}  // namespace tutti::inline collective
