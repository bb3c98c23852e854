/* Jacobi's five-point stencil on a periodic square grid: stencil [POINTS_PER_SIDE [STEPS]]
 *
 * Each rank owns a tile, and swaps a halo with its four neighbours in every step. Averaging keeps the grid's sum, which
 * checks the result.
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* A field holds `rows` by `columns` points, inside a halo of one. */
typedef struct {
  MPI_Comm grid;
  MPI_Datatype column;
  int rows, columns, width, north, south, west, east;
} Tile;

static Tile make_tile(int side, int ranks) {
  Tile tile;
  int parts[2] = {0, 0}, periodic[2] = {1, 1};
  MPI_Dims_create(ranks, 2, parts);
  MPI_Cart_create(MPI_COMM_WORLD, 2, parts, periodic, 0, &tile.grid);
  MPI_Cart_shift(tile.grid, 0, 1, &tile.north, &tile.south);
  MPI_Cart_shift(tile.grid, 1, 1, &tile.west, &tile.east);
  tile.rows = (side + parts[0] - 1) / parts[0];
  tile.columns = (side + parts[1] - 1) / parts[1];
  tile.width = tile.columns + 2;
  MPI_Type_vector(tile.rows, 1, tile.width, MPI_DOUBLE, &tile.column);
  MPI_Type_commit(&tile.column);
  return tile;
}

static void swap_halo(Tile t, double* field) {
  double *first = field + t.width + 1, *last_row = first + (t.rows - 1) * t.width, *last_column = first + t.columns - 1;
  MPI_Request requests[8];
  MPI_Status statuses[8];
  MPI_Irecv(first - t.width, t.columns, MPI_DOUBLE, t.north, 0, t.grid, &requests[0]);
  MPI_Irecv(last_row + t.width, t.columns, MPI_DOUBLE, t.south, 1, t.grid, &requests[1]);
  MPI_Irecv(first - 1, 1, t.column, t.west, 2, t.grid, &requests[2]);
  MPI_Irecv(last_column + 1, 1, t.column, t.east, 3, t.grid, &requests[3]);
  MPI_Isend(last_row, t.columns, MPI_DOUBLE, t.south, 0, t.grid, &requests[4]);
  MPI_Isend(first, t.columns, MPI_DOUBLE, t.north, 1, t.grid, &requests[5]);
  MPI_Isend(last_column, 1, t.column, t.east, 2, t.grid, &requests[6]);
  MPI_Isend(first, 1, t.column, t.west, 3, t.grid, &requests[7]);
  MPI_Waitall(8, requests, statuses);
}

static void relax(Tile t, const double* old, double* next) {
  for (int row = 1; row <= t.rows; row++) {
    for (int at = row * t.width + 1; at <= row * t.width + t.columns; at++)
      next[at] = 0.2 * (old[at] + old[at - 1] + old[at + 1] + old[at - t.width] + old[at + t.width]);
  }
}

static double total(Tile t, const double* field) {
  double sum = 0;
  for (int row = 1; row <= t.rows; row++) {
    for (int column = 1; column <= t.columns; column++) sum += field[row * t.width + column];
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, t.grid);
  return sum;
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int side = argc > 1 ? atoi(argv[1]) : 1024, steps = argc > 2 ? atoi(argv[2]) : 200;
  if (side < 1 || side > 32768 || steps < 1) {
    if (rank == 0) fprintf(stderr, "usage: stencil [POINTS_PER_SIDE, up to 32768 [STEPS]]\n");
    MPI_Finalize();
    return 2;
  }
  Tile tile = make_tile(side, ranks);
  const int points = (tile.rows + 2) * tile.width;
  double* fields[2] = {calloc((size_t)points, sizeof(double)), calloc((size_t)points, sizeof(double))};
  for (int at = 0; at < points; at++) fields[0][at] = fields[1][at] = (at + rank) % 17;
  swap_halo(tile, fields[0]); /* a real library connects on first use */
  const double before = total(tile, fields[0]);

  const double start = MPI_Wtime();
  for (int step = 0; step < steps; step++) {
    swap_halo(tile, fields[step % 2]);
    relax(tile, fields[step % 2], fields[1 - step % 2]);
  }
  const double drift = fabs(total(tile, fields[steps % 2]) - before) / (before + 1);
  const double seconds = MPI_Wtime() - start;

  if (rank == 0) printf("%d ranks: %d steps in %.3f ms, drift %.1e\n", ranks, steps, seconds * 1e3, drift);
  free(fields[0]);
  free(fields[1]);
  MPI_Type_free(&tile.column);
  MPI_Comm_free(&tile.grid);
  MPI_Finalize();
  return drift < 1e-9 ? 0 : 1;
}
