/* Seeded random point-to-point traffic: smpi_traffic SEED. Each rank prints when it finished. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 4, MESSAGES_PER_RANK = 3, LARGEST_SHIFT = 20 };

static int draw(uint64_t* state, int bound) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (int)((*state >> 33) % (uint64_t)bound);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  uint64_t state = strtoull(argv[1], NULL, 10); /* every rank draws the same numbers */
  const int messages = MESSAGES_PER_RANK * size;
  MPI_Request* requests = calloc(2 * (size_t)messages, sizeof(MPI_Request));
  MPI_Status* statuses = calloc(2 * (size_t)messages, sizeof(MPI_Status));
  char** buffers = calloc(2 * (size_t)messages, sizeof(char*));

  for (int round = 0; round < ROUNDS; round++) {
    for (int sleeper = 0; sleeper < size; sleeper++) {
      const int microseconds = 1 + draw(&state, 50);
      if (sleeper == rank) usleep((useconds_t)microseconds);
    }
    int posted = 0;
    for (int tag = 0; tag < messages; tag++) {
      const int from = draw(&state, size);
      const int to = (from + 1 + draw(&state, size - 1)) % size;
      const int bytes = draw(&state, 2 << draw(&state, LARGEST_SHIFT + 1));
      if (rank != from && rank != to) continue;
      buffers[posted] = calloc((size_t)bytes + 1, 1);
      if (rank == from) MPI_Isend(buffers[posted], bytes, MPI_BYTE, to, tag, MPI_COMM_WORLD, &requests[posted]);
      if (rank == to) MPI_Irecv(buffers[posted], bytes, MPI_BYTE, from, tag, MPI_COMM_WORLD, &requests[posted]);
      posted++;
    }
    MPI_Waitall(posted, requests, statuses);
    while (posted > 0) free(buffers[--posted]);
  }
  printf("time %d %.12g\n", rank, MPI_Wtime());
  free(requests);
  free(statuses);
  free(buffers);
  return MPI_Finalize();
}
