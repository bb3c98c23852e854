/* A two-dimensional Fourier transform that transposes with MPI_Alltoall: fft [POINTS_PER_SIDE [TRANSFORMS]]
 *
 * Each rank owns a band of rows. Four transforms give the input back, which checks the result.
 */
#include <complex.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

typedef double complex Complex;

typedef struct {
  int side, rows;
  Complex *values, *outgoing, *incoming, *roots;
} Band;

/* Cooley and Tukey's algorithm, in place. */
static void transform_row(Complex* row, int n, const Complex* roots) {
  for (int i = 1, reversed = 0; i < n; i++) {
    int bit = n / 2;
    for (; reversed & bit; bit /= 2) reversed ^= bit;
    reversed ^= bit;
    if (i < reversed) {
      const Complex held = row[i];
      row[i] = row[reversed];
      row[reversed] = held;
    }
  }
  for (int half = 1; half < n; half *= 2) {
    for (int start = 0; start < n; start += 2 * half) {
      for (int k = 0; k < half; k++) {
        const Complex odd = row[start + half + k] * roots[k * (n / 2 / half)];
        row[start + half + k] = row[start + k] - odd;
        row[start + k] += odd;
      }
    }
  }
}

static void transpose(Band b) {
  for (int row = 0; row < b.rows; row++) {
    for (int column = 0; column < b.side; column++) b.outgoing[column * b.rows + row] = b.values[row * b.side + column];
  }
  const int block = b.rows * b.rows;
  MPI_Alltoall(b.outgoing, block, MPI_C_DOUBLE_COMPLEX, b.incoming, block, MPI_C_DOUBLE_COMPLEX, MPI_COMM_WORLD);
  for (int row = 0; row < b.rows; row++) {
    for (int column = 0; column < b.side; column++)
      b.values[row * b.side + column] = b.incoming[column / b.rows * block + row * b.rows + column % b.rows];
  }
}

/* Leaves the result transposed. */
static void transform(Band b) {
  for (int row = 0; row < b.rows; row++) transform_row(b.values + row * b.side, b.side, b.roots);
  transpose(b);
  for (int row = 0; row < b.rows; row++) transform_row(b.values + row * b.side, b.side, b.roots);
  for (int at = 0; at < b.rows * b.side; at++) b.values[at] /= b.side;
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int side = argc > 1 ? atoi(argv[1]) : 512, transforms = argc > 2 ? atoi(argv[2]) : 20;
  if (side < ranks || side > 16384 || (side & (side - 1)) != 0 || side % ranks != 0 || transforms < 4 ||
      transforms % 4 != 0) {
    if (rank == 0)
      fprintf(stderr,
              "usage: fft [POINTS_PER_SIDE, a power of two that the ranks divide [TRANSFORMS, a multiple of 4]]\n");
    MPI_Finalize();
    return 2;
  }
  const int points = side / ranks * side;
  Complex* memory = calloc(3 * (size_t)points + (size_t)side, sizeof(Complex));
  const Band band = {side, side / ranks, memory, memory + points, memory + 2 * points, memory + 3 * points};
  for (int k = 0; k < side; k++) band.roots[k] = cexp(-2 * acos(-1) * I * k / side);
  transpose(band); /* a real library connects on first use */
  for (int at = 0; at < points; at++) band.values[at] = (at + rank) % 17;
  MPI_Barrier(MPI_COMM_WORLD);

  const double start = MPI_Wtime();
  for (int done = 0; done < transforms; done++) transform(band);
  double error = 0;
  for (int at = 0; at < points; at++) error = fmax(error, cabs(band.values[at] - (at + rank) % 17));
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;

  if (rank == 0)
    printf("%d ranks: %d transforms in %.3f ms, largest error %.1e\n", ranks, transforms, seconds * 1e3, error);
  free(memory);
  MPI_Finalize();
  return error < 1e-6 ? 0 : 1;
}
