#pragma once

#include "rank/objects/group.hpp"

namespace tutti::rank {

// A Cartesian arrangement of ranks, in row-major order.
struct Grid {
  struct Dimension {
    int size;
    bool periodic;
  };

  // Checks the dimensions, and that there are enough ranks for them.
  Rank size(Rank available) const;
  std::vector<int> coordinates_of(Rank rank) const;
  // no_process if it is off the edge.
  Rank rank_at(std::span<const int> coordinates) const;
  Rank shifted(Rank rank, int dimension, Count distance) const;

  std::vector<Dimension> dimensions;
};

// A whole graph, in the compressed form that MPI uses.
struct Graph {
  Rank size() const { return static_cast<Rank>(ends.size()); }
  void check(Rank available) const;
  std::span<const Rank> neighbours_of(Rank rank) const;

  std::vector<int> ends;  // of each rank's edges
  std::vector<Rank> edges;
};

struct Topology final : Object {
  enum class Kind : std::uint8_t { cartesian, graph, distributed_graph };

  Topology(Grid grid, Rank rank);
  Topology(Graph graph, Rank rank);
  explicit Topology(bool weighted) : kind(Kind::distributed_graph), weighted(weighted) {}

  Kind kind;
  Grid grid;
  Graph graph;
  // This rank's neighbours, in the order of a neighbourhood collective's blocks.
  std::vector<Rank> sources, destinations;
  bool weighted = false;
  std::vector<int> source_weights, destination_weights;
};

// The factors of `product` that are closest to each other, largest first.
std::vector<int> balanced_factors(int product, int factors);

}  // namespace tutti::rank
