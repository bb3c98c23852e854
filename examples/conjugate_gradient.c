/* Solves Poisson's equation on the unit square by conjugate gradients: conjugate_gradient [POINTS_PER_SIDE]
 *
 * Each rank owns a band of rows. An iteration swaps the edge rows with the two neighbours and takes two dot products
 * with MPI_Allreduce, which is what limits how far the method scales. It is ordinary MPI, and knows nothing of Tutti.
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* A vector holds rows 1 to `rows`, and a neighbour's row on each side. Each row has a zero at both ends. */
typedef struct {
  int side, width, first_row, rows, above, below;
} Band;

static double* new_vector(Band band) { return calloc((size_t)(band.rows + 2) * (size_t)band.width, sizeof(double)); }

static void swap_edges(Band band, double* v) {
  const int n = band.width;
  MPI_Sendrecv(v + n, n, MPI_DOUBLE, band.above, 0, v + (band.rows + 1) * n, n, MPI_DOUBLE, band.below, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(v + band.rows * n, n, MPI_DOUBLE, band.below, 1, v, n, MPI_DOUBLE, band.above, 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

static void apply_stencil(Band band, double* v, double* result) {
  swap_edges(band, v);
  for (int row = 1; row <= band.rows; row++) {
    for (int at = row * band.width + 1; at <= row * band.width + band.side; at++) {
      result[at] = 4 * v[at] - v[at - 1] - v[at + 1] - v[at - band.width] - v[at + band.width];
    }
  }
}

static double dot(Band band, const double* a, const double* b) {
  double sum = 0;
  for (int at = band.width; at < (band.rows + 1) * band.width; at++) sum += a[at] * b[at];
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

/* result = a + scale * b */
static void combine(Band band, const double* a, double scale, const double* b, double* result) {
  for (int at = band.width; at < (band.rows + 1) * band.width; at++) result[at] = a[at] + scale * b[at];
}

/* Overwrites the right-hand side with the residual, and returns the number of iterations. */
static int solve(Band band, double* residual, double* x) {
  double* direction = new_vector(band);
  double* product = new_vector(band);
  combine(band, residual, 0, residual, direction);
  double norm = dot(band, residual, residual);
  const double goal = 1e-16 * norm;
  int iterations = 0;
  for (; norm > goal; iterations++) {
    apply_stencil(band, direction, product);
    const double step = norm / dot(band, direction, product);
    combine(band, x, step, direction, x);
    combine(band, residual, -step, product, residual);
    const double previous = norm;
    norm = dot(band, residual, residual);
    combine(band, residual, norm / previous, direction, direction);
  }
  free(direction);
  free(product);
  return iterations;
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int side = rank > 0 ? 0 : argc > 1 ? atoi(argv[1]) : ranks > 256 ? ranks : 256;
  MPI_Bcast(&side, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (side < ranks || side > 32768) {
    if (rank == 0) fprintf(stderr, "usage: conjugate_gradient [POINTS_PER_SIDE, from the number of ranks to 32768]\n");
    MPI_Finalize();
    return 2;
  }
  const int first_row = rank * side / ranks;
  const Band band = {side,
                     side + 2,
                     first_row,
                     (rank + 1) * side / ranks - first_row,
                     rank > 0 ? rank - 1 : MPI_PROC_NULL,
                     rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL};

  /* The right-hand side is made from a known solution, so that the answer can be checked. */
  double *exact = new_vector(band), *right_side = new_vector(band), *x = new_vector(band);
  for (int row = 1; row <= band.rows; row++) {
    for (int column = 1; column <= side; column++) {
      const double u = column / (side + 1.0), v = (band.first_row + row) / (side + 1.0);
      exact[row * band.width + column] = u * (1 - u) * v * (1 - v) * exp(u + v);
    }
  }
  apply_stencil(band, exact, right_side);

  const double start = MPI_Wtime();
  const int iterations = solve(band, right_side, x);
  const double seconds = MPI_Wtime() - start;

  double error = 0, worst = 0;
  for (int at = band.width; at < (band.rows + 1) * band.width; at++) error = fmax(error, fabs(x[at] - exact[at]));
  MPI_Reduce(&error, &worst, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    printf("%d x %d grid on %d ranks: %d iterations in %.3f ms, largest error %.1e\n", side, side, ranks, iterations,
           seconds * 1e3, worst);
  }
  free(exact);
  free(right_side);
  free(x);
  MPI_Finalize();
  return worst < 1e-6 ? 0 : 1;
}
