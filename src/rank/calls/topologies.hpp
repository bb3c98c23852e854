#pragma once

#include "rank/calls/communicators.hpp"

namespace tutti::rank {

inline const Topology& topology_of(const Communicator& communicator, Topology::Kind kind) {
  constexpr std::array names = {"Cartesian", "graph", "distributed-graph"};
  if (!communicator.topology || communicator.topology->kind != kind) {
    fail(Fault::topology, "the communicator has no {} topology", names[static_cast<std::size_t>(kind)]);
  }
  return *communicator.topology;
}

inline const Grid& grid_of(const Communicator& communicator) {
  return topology_of(communicator, Topology::Kind::cartesian).grid;
}
inline const Graph& graph_of(const Communicator& communicator) {
  return topology_of(communicator, Topology::Kind::graph).graph;
}

inline Grid read_grid(int dimensions, Integers sizes, Integers periodic) {
  Grid grid;
  for (int i = 0; i < non_negative(dimensions, "number of dimensions", Fault::dimensions); ++i) {
    grid.dimensions.push_back({static_cast<int>(sizes[i]), periodic[i] != 0});
  }
  return grid;
}

inline Graph read_graph(const Communicator& communicator, int nodes, Integers ends, Integers edges) {
  Graph graph{ends.first<int>(nodes), edges.first<Rank>(nodes > 0 ? ends[nodes - 1] : 0)};
  graph.check(communicator.size());
  return graph;
}

// Ranks are never reordered: a topology takes the first of them.
inline int place_among(const Communicator& communicator, Rank size) {
  return communicator.rank() < size ? communicator.rank() : MPI_UNDEFINED;
}

template <class Shape>
Ref<Communicator> with_topology(Communicator& parent, std::optional<int> colour, Shape shape) {
  Ref<Communicator> made = counted(intra(parent).split(colour, 0));
  if (made) made->topology = make<Topology>(std::move(shape), made->rank());
  return made;
}

inline std::optional<int> colour_of_first(const Communicator& parent, Rank size) {
  return parent.rank() < size ? std::optional(0) : std::nullopt;
}

inline Ref<Communicator> with_neighbours(Communicator& parent, const Ref<Topology>& topology) {
  Ref<Communicator> made = counted(intra(parent).duplicate());
  made->topology = topology;
  context_id_allreduce(parent)->run();
  return made;
}

inline int weight_at(Pointer<const int> weights, Count i) {
  return weights.get() == MPI_UNWEIGHTED ? 1 : static_cast<int>(non_negative(weights[i], "weight", Fault::argument));
}

namespace communicating {

inline void Cart_create(Communicator& parent, int dimensions, Integers sizes, Integers periodic, int /*reorder*/,
                        Handles<Communicator> result) {
  result.clear();
  const Grid grid = read_grid(dimensions, sizes, periodic);
  result.set(with_topology(parent, colour_of_first(parent, grid.size(parent.size())), grid));
}

inline void Cart_sub(Communicator& parent, Integers kept, Handles<Communicator> result) {
  result.clear();
  const Grid& grid = grid_of(parent);
  std::vector<int> corner = grid.coordinates_of(parent.rank());
  Grid slice;
  for (std::size_t i = 0; i < corner.size(); ++i) {
    if (kept[static_cast<Count>(i)] == 0) continue;
    slice.dimensions.push_back(grid.dimensions[i]);
    corner[i] = 0;
  }
  result.set(with_topology(parent, grid.rank_at(corner), slice));
}

inline void Graph_create(Communicator& parent, int nodes, Integers ends, Integers edges, int /*reorder*/,
                         Handles<Communicator> result) {
  result.clear();
  result.set(with_topology(parent, colour_of_first(parent, nodes), read_graph(parent, nodes, ends, edges)));
}

inline void Dist_graph_create_adjacent(Communicator& parent, int in_degree, Integers sources,
                                       Pointer<const int> source_weights, int out_degree, Integers destinations,
                                       Pointer<const int> destination_weights, Info* /*hints*/, int /*reorder*/,
                                       Handles<Communicator> result) {
  result.clear();
  const auto topology =
      make<Topology>(source_weights.get() != MPI_UNWEIGHTED && destination_weights.get() != MPI_UNWEIGHTED);
  for (int i = 0; i < non_negative(in_degree, "degree", Fault::argument); ++i) {
    topology->sources.push_back(rank_below(parent.size(), sources[i], "source rank"));
    topology->source_weights.push_back(weight_at(source_weights, i));
  }
  for (int i = 0; i < non_negative(out_degree, "degree", Fault::argument); ++i) {
    topology->destinations.push_back(rank_below(parent.size(), destinations[i], "destination rank"));
    topology->destination_weights.push_back(weight_at(destination_weights, i));
  }
  result.set(with_neighbours(parent, topology));
}

// Any rank may name any edge, so both its ends are told.
inline void Dist_graph_create(Communicator& parent, int count, Integers sources, Integers degrees,
                              Integers destinations, Pointer<const int> weights, Info* /*hints*/, int /*reorder*/,
                              Handles<Communicator> result) {
  result.clear();
  std::vector<std::vector<int>> news(to_size(intra(parent).size()));
  Count edge = 0;
  for (int i = 0; i < non_negative(count, "count", Fault::argument); ++i) {
    const Rank source = rank_below(parent.size(), sources[i], "source rank");
    for (const Count end = edge + non_negative(degrees[i], "degree", Fault::argument); edge < end; ++edge) {
      const Rank destination = rank_below(parent.size(), destinations[edge], "destination rank");
      const std::array record = {source, destination, weight_at(weights, edge)};
      std::ranges::copy(record, std::back_inserter(news[to_size(source)]));
      if (destination != source) std::ranges::copy(record, std::back_inserter(news[to_size(destination)]));
    }
  }
  const std::vector<int> records = alltoall_internally(parent, news);
  const auto topology = make<Topology>(weights.get() != MPI_UNWEIGHTED);
  for (std::size_t i = 0; i < records.size(); i += 3) {
    const Rank source = records[i], destination = records[i + 1];
    if (destination == parent.rank()) {
      topology->sources.push_back(source);
      topology->source_weights.push_back(records[i + 2]);
    }
    if (source == parent.rank()) {
      topology->destinations.push_back(destination);
      topology->destination_weights.push_back(records[i + 2]);
    }
  }
  result.set(with_neighbours(parent, topology));
}

}  // namespace communicating

namespace local {

inline void Topo_test(const Communicator& communicator, int& kind) {
  constexpr std::array kinds = {MPI_CART, MPI_GRAPH, MPI_DIST_GRAPH};
  kind = communicator.topology ? int{kinds[static_cast<std::size_t>(communicator.topology->kind)]} : MPI_UNDEFINED;
}

inline void Dims_create(int nodes, int dimensions, Pointer<int> sizes) {
  if (nodes < 1) fail(Fault::argument, "the number of nodes is {}, and must be positive", nodes);
  std::vector<int*> open;
  int rest = nodes;
  for (int i = 0; i < non_negative(dimensions, "number of dimensions", Fault::dimensions); ++i) {
    if (non_negative(sizes[i], "size of a dimension", Fault::dimensions) == 0) {
      open.push_back(&sizes[i]);
    } else if (rest % sizes[i] == 0) {
      rest /= sizes[i];
    } else {
      fail(Fault::dimensions, "the given dimensions do not divide {}", nodes);
    }
  }
  if (open.empty() && rest != 1) fail(Fault::dimensions, "the given dimensions do not multiply to {}", nodes);
  const std::vector<int> factors = balanced_factors(rest, static_cast<int>(open.size()));
  for (std::size_t i = 0; i < open.size(); ++i) *open[i] = factors[i];
}

inline void Cartdim_get(const Communicator& communicator, int& dimensions) {
  dimensions = static_cast<int>(grid_of(communicator).dimensions.size());
}

inline void Cart_coords(const Communicator& communicator, int rank, int room, Pointer<int> coordinates) {
  write_array(grid_of(communicator).coordinates_of(rank_below(communicator.size(), rank, "rank")), coordinates, room);
}

inline void Cart_get(const Communicator& communicator, int room, Pointer<int> sizes, Pointer<int> periodic,
                     Pointer<int> coordinates) {
  const auto& dimensions = grid_of(communicator).dimensions;
  for (int i = 0; i < room && i < std::ssize(dimensions); ++i) {
    sizes[i] = dimensions[to_size(i)].size;
    periodic[i] = dimensions[to_size(i)].periodic;
  }
  Cart_coords(communicator, communicator.rank(), room, coordinates);
}

inline void Cart_rank(const Communicator& communicator, Integers coordinates, int& rank) {
  const Grid& grid = grid_of(communicator);
  const Rank found = grid.rank_at(coordinates.first<int>(std::ssize(grid.dimensions)));
  if (found == no_process) fail(Fault::argument, "a coordinate lies outside a dimension that is not periodic");
  rank = found;
}

inline void Cart_shift(const Communicator& communicator, int dimension, Count distance, int& source, int& destination) {
  const Grid& grid = grid_of(communicator);
  rank_below(std::ssize(grid.dimensions), dimension, "direction", Fault::argument);
  source = from_rank(grid.shifted(communicator.rank(), dimension, -distance));
  destination = from_rank(grid.shifted(communicator.rank(), dimension, distance));
}

inline void Cart_map(const Communicator& communicator, int dimensions, Integers sizes, Integers periodic, int& rank) {
  rank = place_among(communicator, read_grid(dimensions, sizes, periodic).size(communicator.size()));
}

inline void Graph_map(const Communicator& communicator, int nodes, Integers ends, Integers edges, int& rank) {
  rank = place_among(communicator, read_graph(communicator, nodes, ends, edges).size());
}

inline void Graphdims_get(const Communicator& communicator, int& nodes, int& edges) {
  nodes = graph_of(communicator).size();
  edges = static_cast<int>(graph_of(communicator).edges.size());
}

inline void Graph_get(const Communicator& communicator, int node_room, int edge_room, Pointer<int> ends,
                      Pointer<int> edges) {
  write_array(graph_of(communicator).ends, ends, node_room);
  write_array(graph_of(communicator).edges, edges, edge_room);
}

inline void Graph_neighbors_count(const Communicator& communicator, int rank, int& count) {
  count = static_cast<int>(graph_of(communicator).neighbours_of(rank).size());
}

inline void Graph_neighbors(const Communicator& communicator, int rank, int room, Pointer<int> neighbours) {
  write_array(graph_of(communicator).neighbours_of(rank), neighbours, room);
}

inline void Dist_graph_neighbors_count(const Communicator& communicator, int& in_degree, int& out_degree,
                                       int& weighted) {
  const Topology& topology = topology_of(communicator, Topology::Kind::distributed_graph);
  in_degree = static_cast<int>(topology.sources.size());
  out_degree = static_cast<int>(topology.destinations.size());
  weighted = topology.weighted;
}

inline void Dist_graph_neighbors(const Communicator& communicator, int in_room, Pointer<int> sources,
                                 Pointer<int> source_weights, int out_room, Pointer<int> destinations,
                                 Pointer<int> destination_weights) {
  const Topology& topology = topology_of(communicator, Topology::Kind::distributed_graph);
  write_array(topology.sources, sources, in_room);
  write_array(topology.destinations, destinations, out_room);
  if (!topology.weighted) return;
  if (source_weights.get() != MPI_UNWEIGHTED) write_array(topology.source_weights, source_weights, in_room);
  if (destination_weights.get() != MPI_UNWEIGHTED)
    write_array(topology.destination_weights, destination_weights, out_room);
}

}  // namespace local
}  // namespace tutti::rank
