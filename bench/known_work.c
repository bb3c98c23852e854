/* Steps of known work, each followed by a small allreduce: known_work even|heavy|growing|moving MICROSECONDS STEPS
 * Rank 0 prints the mean time of a step, and the mean work of each step's slowest rank, in microseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static volatile double sink;

static void work(long rounds) {
  double x = 1;
  for (long i = 0; i < rounds; ++i) x = x * 0.999 + 0.5;
  sink = x;
}

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* By the quickest of several trials. */
static double rounds_per_microsecond(void) {
  const long trial = 1000000;
  double best = 1e9;
  for (int i = 0; i < 20; ++i) {
    const double start = cpu_seconds();
    work(trial);
    const double took = cpu_seconds() - start;
    if (took < best) best = took;
  }
  return (double)trial / best * 1e-6;
}

/* As a multiple of the plain work. */
static double load(char pattern, int rank, int size, int step, int steps) {
  if (pattern == 'h') return rank == size / 3 ? 1.5 : 1;
  if (pattern == 'g') return 1 + 2.0 * step / steps;
  if (pattern == 'm') return rank == step * 7 % size ? 3 : 1;
  return 1;
}

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc != 4 || !strchr("ehgm", argv[1][0]) || atoi(argv[3]) < 1) {
    if (rank == 0) fprintf(stderr, "usage: known_work even|heavy|growing|moving MICROSECONDS STEPS\n");
    MPI_Finalize();
    return 2;
  }
  const char pattern = argv[1][0];
  const double microseconds = atof(argv[2]);
  const int steps = atoi(argv[3]);
  double rounds = rank == 0 ? rounds_per_microsecond() * microseconds : 0, in = 1, out;
  MPI_Bcast(&rounds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);

  const double start = MPI_Wtime();
  for (int step = 0; step < steps; ++step) {
    work((long)(rounds * load(pattern, rank, size, step, steps)));
    MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  const double seconds = MPI_Wtime() - start;

  double known = 0;
  for (int step = 0; rank == 0 && step < steps; ++step) {
    double most = 0;
    for (int other = 0; other < size; ++other) {
      if (load(pattern, other, size, step, steps) > most) most = load(pattern, other, size, step, steps);
    }
    known += most * microseconds;
  }
  if (rank == 0) printf("step %.3f work %.3f\n", seconds / steps * 1e6, known / steps);
  MPI_Finalize();
  return 0;
}
