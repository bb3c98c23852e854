#include "conformance.h"

enum { MOST_NEIGHBOURS = 4 };

// Runs the five neighbourhood collectives. `slots` says which of its blocks each source sends here.
static void check_neighbourhood(MPI_Comm comm, int degree, const int* sources, const int* slots) {
  int rank, sent[MOST_NEIGHBOURS], ones[MOST_NEIGHBOURS], forwards[MOST_NEIGHBOURS], backwards[MOST_NEIGHBOURS];
  MPI_Aint offsets[MOST_NEIGHBOURS];
  MPI_Datatype types[MOST_NEIGHBOURS];
  MPI_Comm_rank(comm, &rank);
  for (int i = 0; i < MOST_NEIGHBOURS; ++i) {
    sent[i] = 10 * rank + i;
    ones[i] = 1;
    forwards[i] = i;
    backwards[i] = MOST_NEIGHBOURS - 1 - i;
    offsets[i] = i * (MPI_Aint)sizeof(int);
    types[i] = MPI_INT;
  }
  for (int way = 0; way < 5; ++way) {
    int got[MOST_NEIGHBOURS] = {-1, -1, -1, -1};
    MPI_Request request = MPI_REQUEST_NULL;
    if (way == 0) MPI_Neighbor_allgather(sent, 1, MPI_INT, got, 1, MPI_INT, comm);
    if (way == 1) MPI_Ineighbor_allgatherv(sent, 1, MPI_INT, got, ones, backwards, MPI_INT, comm, &request);
    if (way == 2) MPI_Neighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, comm);
    if (way == 3) MPI_Neighbor_alltoallv(sent, ones, forwards, MPI_INT, got, ones, backwards, MPI_INT, comm);
    if (way == 4) MPI_Ineighbor_alltoallw(sent, ones, offsets, types, got, ones, offsets, types, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    snprintf(current_case, sizeof current_case, "[neighbourhood collective %d]", way);
    for (int i = 0; i < degree; ++i) {
      CHECK_EQUAL(got[way % 2 ? backwards[i] : i],
                  sources[i] == MPI_PROC_NULL ? -1 : 10 * sources[i] + (way < 2 ? 0 : slots[i]));
    }
  }
  current_case[0] = '\0';
}

static void test_dims_create(void) {
  const int cases[][7] = {
      {12, 0, 0, 0, 3, 2, 2}, {30, 0, 5, 0, 3, 5, 2}, {7, 0, 0, 0, 7, 1, 1}, {4096, 0, 0, 0, 16, 16, 16}};
  for (int i = 0; i < LENGTH(cases); ++i) {
    int sizes[3] = {cases[i][1], cases[i][2], cases[i][3]};
    MPI_Dims_create(cases[i][0], 3, sizes);
    CHECK(memcmp(sizes, &cases[i][4], sizeof sizes) == 0);
  }
}

// Libraries disagree on the order of two edges to one rank, so only a row of three or more is a ring.
static void test_cartesian(void) {
  int sizes[2] = {0, 0}, got_sizes[2], got_periodic[2], at[2], kind, rank, neighbours[4];
  MPI_Dims_create(world_size, 2, sizes);
  const int periodic[2] = {sizes[0] > 2, 0}, row = world_rank / sizes[1], column = world_rank % sizes[1];
  MPI_Comm grid, copy, line;
  MPI_Cart_create(MPI_COMM_WORLD, 2, sizes, periodic, false, &grid);
  MPI_Comm_dup(grid, &copy);
  MPI_Topo_test(copy, &kind);
  MPI_Cart_get(copy, 2, got_sizes, got_periodic, at);
  MPI_Cart_rank(copy, (int[]){row - periodic[0] * sizes[0], column}, &rank);
  CHECK(kind == MPI_CART && got_sizes[1] == sizes[1] && got_periodic[0] == periodic[0]);
  CHECK(at[0] == row && at[1] == column && rank == world_rank);

  MPI_Cart_shift(grid, 0, 1, &neighbours[0], &neighbours[1]);
  MPI_Cart_shift(grid, 1, 1, &neighbours[2], &neighbours[3]);
  CHECK_EQUAL(neighbours[0],
              row > 0 || periodic[0] ? (world_rank + world_size - sizes[1]) % world_size : MPI_PROC_NULL);
  CHECK_EQUAL(neighbours[3], column < sizes[1] - 1 ? world_rank + 1 : MPI_PROC_NULL);
  check_neighbourhood(grid, 4, neighbours, (int[]){1, 0, 3, 2});

  MPI_Cart_sub(grid, (int[]){true, false}, &line);
  MPI_Cartdim_get(line, &kind);
  MPI_Cart_coords(line, row, 1, at);
  CHECK(kind == 1 && at[0] == row && world_rank_of(line, 0, false) == column);
  MPI_Comm_free(&line);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&grid);

  MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){1}, periodic, false, &line);
  CHECK_EQUAL(line == MPI_COMM_NULL, world_rank > 0);
  if (line != MPI_COMM_NULL) MPI_Comm_free(&line);
}

// A path through all ranks.
static void test_graph(void) {
  int *ends = allocate(world_size, sizeof(int)), *edges = allocate(2L * world_size, sizeof(int));
  int count = 0, nodes, edge_count, degree, neighbours[2];
  for (int rank = 0; rank < world_size; ++rank) {
    if (rank > 0) edges[count++] = rank - 1;
    if (rank < world_size - 1) edges[count++] = rank + 1;
    ends[rank] = count;
  }
  MPI_Comm graph;
  MPI_Graph_create(MPI_COMM_WORLD, world_size, ends, edges, false, &graph);
  MPI_Graphdims_get(graph, &nodes, &edge_count);
  MPI_Graph_neighbors_count(graph, world_rank, &degree);
  MPI_Graph_neighbors(graph, world_rank, degree, neighbours);
  CHECK(nodes == world_size && edge_count == count && degree == (world_rank > 0) + (world_rank < world_size - 1));
  CHECK(memcmp(neighbours, edges + ends[world_rank] - degree, sizeof(int) * (size_t)degree) == 0);
  check_neighbourhood(graph, degree, neighbours, (int[]){world_rank > 1, 0});
  MPI_Comm_free(&graph);
  free(ends);
  free(edges);
}

// A directed ring. Each rank gives its own edges, or else the edge that leaves its right neighbour.
static void test_distributed_graph(bool adjacent) {
  MPI_Comm ring;
  const int beyond = (right + 1) % world_size;
  if (adjacent) {
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &left, &left, 1, &right, &world_rank, MPI_INFO_NULL, false,
                                   &ring);
  } else {
    MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &right, (int[]){1}, &beyond, &right, MPI_INFO_NULL, false, &ring);
  }
  int in, out, weighted, source, destination, source_weight, destination_weight;
  MPI_Dist_graph_neighbors_count(ring, &in, &out, &weighted);
  MPI_Dist_graph_neighbors(ring, 1, &source, &source_weight, 1, &destination, &destination_weight);
  CHECK(in == 1 && out == 1 && weighted);
  CHECK(source == left && source_weight == left && destination == right && destination_weight == world_rank);
  check_neighbourhood(ring, 1, &left, (int[]){0});
  MPI_Comm_free(&ring);
}

void test_topologies(void) {
  test_dims_create();
  test_cartesian();
  test_graph();
  test_distributed_graph(true);
  test_distributed_graph(false);
}
