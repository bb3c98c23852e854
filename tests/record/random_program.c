// random_program SEED STEPS [timing] [compute] [operation]: a program that every rank draws alike from the seed.
// Its messages depend on timing only with `timing`, which adds wildcards, polls and cancels.
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { most_ranks = 64, most_ints = 1 << 16, most_communicators = 6 };

static uint64_t state;
static int out[2 * most_ints + most_ranks * 2048], in[3 * most_ints + most_ranks * 2048];
static MPI_Comm comm;
static int rank, size, left, right;

static int draw(int limit) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int)((state >> 33) % (unsigned)limit);
}

// From empty to well past any eager limit.
static int draw_count(void) { return draw(2 << draw(16)); }

static void compute(int rounds) {
  for (volatile int i = 0; i < rounds; ++i) continue;
}

static void shift(void) {
  const int count = draw_count();
  const int mode = draw(4);
  MPI_Request requests[2];
  MPI_Irecv(in, count, MPI_INT, left, 1, comm, &requests[0]);
  requests[1] = MPI_REQUEST_NULL;
  if (mode == 0) MPI_Send(out, count, MPI_INT, right, 1, comm);
  if (mode == 1) MPI_Isend(out, count, MPI_INT, right, 1, comm, &requests[1]);
  if (mode == 2) MPI_Issend(out, count, MPI_INT, right, 1, comm, &requests[1]);
  if (mode == 3) MPI_Bsend(out, count % 2048, MPI_INT, right, 1, comm);
  if (draw(2) == 0) MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Status statuses[2];
  MPI_Waitall(2, requests, statuses);
}

static void chain(void) {
  const int count = draw_count();
  const int way = draw(3);
  MPI_Message message;
  if (rank > 0 && way == 0) MPI_Probe(left, 2, comm, MPI_STATUS_IGNORE);
  if (rank > 0 && way == 1) MPI_Mprobe(left, 2, comm, &message, MPI_STATUS_IGNORE);
  if (rank > 0 && way == 1) MPI_Mrecv(in, count, MPI_INT, &message, MPI_STATUS_IGNORE);
  if (rank > 0 && way != 1) MPI_Recv(in, count, MPI_INT, left, 2, comm, MPI_STATUS_IGNORE);
  if (rank + 1 < size) MPI_Ssend(out, count, MPI_INT, right, 2, comm);
}

static void strided(void) {
  MPI_Datatype type;
  MPI_Type_vector(1 + draw_count() / 2, 1, 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Sendrecv(out, 1, type, right, 3, in, 1, type, left, 3, comm, MPI_STATUS_IGNORE);
  MPI_Type_free(&type);
}

static void persistent(void) {
  const int count = draw_count();
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Recv_init(in, count, MPI_INT, right, 4, comm, &requests[0]);
  MPI_Send_init(out, count, MPI_INT, left, 4, comm, &requests[1]);
  for (int round = 0; round < 3; ++round) {
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, statuses);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

static void collective(void) {
  const int count = draw_count();
  const int block = count % 2048;
  const int root = draw(most_ranks) % size;
  int counts[most_ranks], starts[most_ranks], own[most_ranks], own_starts[most_ranks];
  for (int i = 0; i < size; ++i) {
    counts[i] = block * (i + 1) % 1999, starts[i] = 2048 * i;
    own[i] = block * (rank + 1) % 1999, own_starts[i] = 2048 * i;
  }
  const int which = draw(13);
  if (which == 0) MPI_Barrier(comm);
  if (which == 1) MPI_Bcast(in, count, MPI_INT, root, comm);
  if (which == 2) MPI_Reduce(out, in, count, MPI_INT, MPI_MAX, root, comm);
  if (which == 3) MPI_Allreduce(MPI_IN_PLACE, in, count, MPI_INT, MPI_BOR, comm);
  if (which == 4) MPI_Allgather(out, block, MPI_INT, in, block, MPI_INT, comm);
  if (which == 5) MPI_Alltoall(out, block, MPI_INT, in, block, MPI_INT, comm);
  if (which == 6) MPI_Gatherv(out, own[0], MPI_INT, in, counts, starts, MPI_INT, root, comm);
  if (which == 7) MPI_Scatterv(out, counts, starts, MPI_INT, in, own[0], MPI_INT, root, comm);
  if (which == 8) MPI_Alltoallv(out, counts, starts, MPI_INT, in, own, own_starts, MPI_INT, comm);
  if (which == 9) MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, comm);
  if (which == 10) MPI_Exscan(out, in, count, MPI_INT, MPI_SUM, comm);
  if (which == 11) MPI_Allgatherv(out, own[0], MPI_INT, in, counts, starts, MPI_INT, comm);
  if (which == 12) MPI_Scatter(out, block, MPI_INT, in, block, MPI_INT, root, comm);
}

static void overlapped(void) {
  MPI_Request request;
  MPI_Iallreduce(out, in + most_ints, draw_count(), MPI_INT, MPI_SUM, comm, &request);
  shift();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void neighbours(void) {
  const int periodic = 1;
  const int block = draw_count() / 2;
  MPI_Comm ring;
  MPI_Cart_create(comm, 1, &size, &periodic, 0, &ring);
  MPI_Neighbor_allgather(out, block, MPI_INT, in, block, MPI_INT, ring);
  MPI_Comm_free(&ring);
}

static void wildcards(void) {
  const int count = draw_count();
  if (rank > 0) MPI_Send(out, count, MPI_INT, 0, 100 + rank, comm);
  for (int i = 1; rank == 0 && i < size; ++i)
    MPI_Recv(in, count, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
  MPI_Barrier(comm);
}

static void polls(void) {
  const int count = draw_count();
  const int way = draw(5);
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[2];
  int done = 0;
  MPI_Isend(out, count, MPI_INT, right, 5, comm, &requests[0]);
  while (way == 0 && !done) MPI_Iprobe(MPI_ANY_SOURCE, 5, comm, &done, MPI_STATUS_IGNORE);
  MPI_Irecv(in, count, MPI_INT, MPI_ANY_SOURCE, 5, comm, &requests[1]);
  while (way == 1 && !done) MPI_Testall(2, requests, &done, statuses);
  while (way == 2 && !done) usleep(20), MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
  if (way == 3) MPI_Waitany(2, requests, &done, MPI_STATUS_IGNORE);
  if (way == 4) MPI_Testany(2, requests, &(int){0}, &done, MPI_STATUS_IGNORE);
  MPI_Waitall(2, requests, statuses);
}

static void cancel(void) {
  MPI_Request request;
  MPI_Irecv(in, 1, MPI_INT, left, 1, comm, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Barrier(comm);
}

static void slow_operation(void* from, void* into, int* count, MPI_Datatype* type) {
  (void)from, (void)into, (void)type;
  compute(1000 * *count);
}

static void reduce_slowly(void) {
  MPI_Op operation;
  MPI_Op_create(slow_operation, 0, &operation);
  MPI_Reduce(out, in, 1000, MPI_INT, operation, 0, MPI_COMM_WORLD);
  MPI_Op_free(&operation);
}

static void use(MPI_Comm chosen) {
  comm = chosen;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  state = (uint64_t)atoi(argv[1]);
  int timing = 0, computes = 0;
  for (int i = 3; i < argc; ++i) timing |= !strcmp(argv[i], "timing"), computes |= !strcmp(argv[i], "compute");
  static char buffer[1 << 22];
  MPI_Buffer_attach(buffer, sizeof buffer);

  MPI_Comm all[most_communicators] = {MPI_COMM_WORLD};
  for (int i = 1; i < most_communicators; ++i) {
    use(all[draw(i)]);
    if (draw(3) == 0) {
      MPI_Comm_dup(comm, &all[i]);
    } else {
      const int colour = rank % (1 + draw(2));
      MPI_Comm_split(comm, colour, draw(2) == 0 ? rank : -rank, &all[i]);
    }
  }

  void (*const steps[])(void) = {shift,      chain,      strided,   persistent, collective, collective,
                                 overlapped, neighbours, wildcards, polls,      polls,      cancel};
  for (int step = atoi(argv[2]); step > 0; --step) {
    use(all[draw(most_communicators)]);
    const int rounds = (draw(20000) * (rank + 1)) % 20000;
    if (computes) compute(rounds);
    steps[draw(timing ? 12 : 8)]();
  }
  for (int i = 1; i < most_communicators; ++i) MPI_Comm_free(&all[i]);
  for (int i = 3; i < argc; ++i) {
    if (!strcmp(argv[i], "operation")) reduce_slowly();
  }
  MPI_Finalize();
  return 0;
}
