/* Times single calls that all ranks enter together: smpi_collective COLLECTIVE BYTES...
 * BYTES is the vector for bcast, reduce and allreduce, and one block for the others. Each rank prints its own times. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void call(const char* name, int count, int size) {
  MPI_Comm world = MPI_COMM_WORLD;
  int* in = calloc((size_t)count * (size_t)size, sizeof(int));
  int* out = calloc((size_t)count * (size_t)size, sizeof(int));
  int* counts = calloc(2 * (size_t)size, sizeof(int));
  int* places = counts + size;
  for (int rank = 0; rank < size; rank++) {
    counts[rank] = count;
    places[rank] = rank * count;
  }
  if (!strcmp(name, "barrier")) MPI_Barrier(world);
  if (!strcmp(name, "bcast")) MPI_Bcast(in, count, MPI_INT, 0, world);
  if (!strcmp(name, "reduce")) MPI_Reduce(in, out, count, MPI_INT, MPI_SUM, 0, world);
  if (!strcmp(name, "allreduce")) MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, world);
  if (!strcmp(name, "reduce_scatter")) MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, world);
  if (!strcmp(name, "gather")) MPI_Gather(in, count, MPI_INT, out, count, MPI_INT, 0, world);
  if (!strcmp(name, "scatter")) MPI_Scatter(in, count, MPI_INT, out, count, MPI_INT, 0, world);
  if (!strcmp(name, "allgather")) MPI_Allgather(in, count, MPI_INT, out, count, MPI_INT, world);
  if (!strcmp(name, "allgatherv")) MPI_Allgatherv(in, count, MPI_INT, out, counts, places, MPI_INT, world);
  if (!strcmp(name, "alltoall")) MPI_Alltoall(in, count, MPI_INT, out, count, MPI_INT, world);
  if (!strcmp(name, "alltoallv")) MPI_Alltoallv(in, counts, places, MPI_INT, out, counts, places, MPI_INT, world);
  free(in);
  free(out);
  free(counts);
}

/* Simulated clocks agree exactly, so this lines the ranks up better than any barrier. */
static void sleep_until(double moment) {
  const double wait = moment - MPI_Wtime();
  const struct timespec span = {(time_t)wait, (long)((wait - (double)(time_t)wait) * 1e9 + 0.5)};
  nanosleep(&span, NULL);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  call(argv[1], 1024, size); /* SMPI's first call pays for discovering the placement */
  for (int argument = 2; argument < argc; argument++) {
    const double start = 10.0 * argument;
    sleep_until(start);
    call(argv[1], (int)strtol(argv[argument], NULL, 10) / (int)sizeof(int), size);
    printf("time %s %.12g\n", argv[argument], MPI_Wtime() - start);
  }
  return MPI_Finalize();
}
