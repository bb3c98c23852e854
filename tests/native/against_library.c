// Holds every blocking collective against its non-blocking twin, which `tutti exec` leaves to the MPI library, on
// awkward datatypes, layouts and communicators. Whole buffers are compared, gaps included.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { most_ranks = 8, most_count = 700, ints = most_ranks * (most_count + 2) * 4 + 8 };

typedef struct {
  MPI_Comm comm;
  int rank, size, root, count, in_place, rounds;
  MPI_Datatype type;
  MPI_Op op;
  int send[ints], ours[ints], theirs[ints];
} Case;

static MPI_Datatype spaced_pair;  // two ints with a gap between them, stored in reverse
static MPI_Op compose;
static int rounds[] = {2, 2, 2, 2};  // for each kind of data; at least 2, because a repeated call takes a shorter path

// Of the maps x -> a x + b, which do not commute.
static void compose_maps(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)type;
  const unsigned* left = in;
  unsigned* right = inout;
  for (int i = 0; i < *count; ++i, left += 3, right += 3) {
    right[0] += right[2] * left[0];
    right[2] *= left[2];
  }
}

static void fill(Case* c) {
  for (int i = 0; i < ints; ++i) {
    c->send[i] = (c->rank * 7919 + i * 31) % 1009;
    c->ours[i] = c->theirs[i] = (c->rank * 104729 + i * 17) % 1013;
  }
}

static void expect_same(const Case* c, const char* name, size_t bytes) {
  if (memcmp(c->ours, c->theirs, bytes) == 0) return;
  fprintf(stderr, "%s differs on rank %d of %d: count %d, root %d, in place %d\n", name, c->rank, c->size, c->count,
          c->root, c->in_place);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// The arguments name the receive buffer as `out`.
#define COMPARE(name, twin, bytes, ...)             \
  for (int round = 0; round < c->rounds; ++round) { \
    MPI_Request request;                            \
    fill(c);                                        \
    void* out = c->ours;                            \
    MPI_##name(__VA_ARGS__, c->comm);               \
    out = c->theirs;                                \
    MPI_##twin(__VA_ARGS__, c->comm, &request);     \
    MPI_Wait(&request, MPI_STATUS_IGNORE);          \
    expect_same(c, #name, bytes);                   \
  }

static void compare_reductions(Case* c) {
  const size_t all = sizeof c->ours;
  const void* in = c->in_place ? MPI_IN_PLACE : c->send;
  int counts[most_ranks];
  for (int i = 0; i < c->size; ++i) counts[i] = c->count * (i % 3) / 2;
  MPI_Aint lower, extent;
  MPI_Type_get_extent(c->type, &lower, &extent);
  COMPARE(Allreduce, Iallreduce, all, in, out, c->count, c->type, c->op);
  COMPARE(Scan, Iscan, all, in, out, c->count, c->type, c->op);
  COMPARE(Exscan, Iexscan, c->rank > 0 ? all : 0, in, out, c->count, c->type, c->op);
  COMPARE(Reduce, Ireduce, all, c->rank == c->root ? in : c->send, c->rank == c->root ? out : NULL, c->count, c->type,
          c->op, c->root);
  // In place, what follows the result is undefined.
  COMPARE(Reduce_scatter_block, Ireduce_scatter_block, c->in_place ? (size_t)(c->count * extent) : all, in, out,
          c->count, c->type, c->op);
  COMPARE(Reduce_scatter, Ireduce_scatter, c->in_place ? (size_t)(counts[c->rank] * extent) : all, in, out, counts,
          c->type, c->op);
}

// Odd ranks describe the same data as plain ints.
static void compare_movements(Case* c) {
  const size_t all = sizeof c->ours;
  const int plain = c->rank % 2 && c->type == spaced_pair;
  const MPI_Datatype type = plain ? MPI_INT : c->type;
  const int scale = plain ? 2 : 1, n = c->count * scale, is_root = c->rank == c->root;
  const void* in = c->in_place ? MPI_IN_PLACE : c->send;
  MPI_Aint lower, extent;
  MPI_Type_get_extent(type, &lower, &extent);
  int counts[most_ranks], pairs[most_ranks], places[most_ranks], byte_places[most_ranks];
  MPI_Datatype types[most_ranks];
  for (int i = 0; i < c->size; ++i) {
    counts[i] = c->count * (i % 3) / 2 * scale;
    pairs[i] = c->count * ((i + c->rank) % 3) / 2 * scale;
    places[i] = (c->size - 1 - i) * (n + 1);
    byte_places[i] = places[i] * (int)extent;
    types[i] = type;
  }
  const int own = counts[c->rank];
  const MPI_Datatype at_root = is_root ? type : MPI_DATATYPE_NULL;
  COMPARE(Bcast, Ibcast, all, out, n, type, c->root);
  COMPARE(Gather, Igather, all, is_root ? in : c->send, n, type, is_root ? out : NULL, is_root ? n : -1, at_root,
          c->root);
  COMPARE(Scatter, Iscatter, all, is_root ? c->send : NULL, is_root ? n : -1, at_root,
          is_root && c->in_place ? MPI_IN_PLACE : out, n, type, c->root);
  COMPARE(Gatherv, Igatherv, all, is_root ? in : c->send, own, type, out, is_root ? counts : NULL,
          is_root ? places : NULL, at_root, c->root);
  COMPARE(Scatterv, Iscatterv, all, c->send, is_root ? counts : NULL, is_root ? places : NULL, at_root,
          is_root && c->in_place ? MPI_IN_PLACE : out, own, type, c->root);
  COMPARE(Allgather, Iallgather, all, in, n, type, out, n, type);
  COMPARE(Allgatherv, Iallgatherv, all, in, own, type, out, counts, places, type);
  COMPARE(Alltoall, Ialltoall, all, in, n, type, out, n, type);
  if (c->in_place) return;  // the libraries' own twins fail on these types in place
  COMPARE(Alltoallv, Ialltoallv, all, in, pairs, places, type, out, pairs, places, type);
  COMPARE(Alltoallw, Ialltoallw, all, in, pairs, byte_places, types, out, pairs, byte_places, types);
  MPI_Barrier(c->comm);
}

static void* compare_all(void* comm) {
  Case* c = calloc(1, sizeof *c);
  c->comm = *(MPI_Comm*)comm;
  MPI_Comm_rank(c->comm, &c->rank);
  MPI_Comm_size(c->comm, &c->size);
  const struct {
    MPI_Datatype type;
    MPI_Op op;
    int count;
  } kinds[] = {
      {MPI_INT, MPI_SUM, most_count}, {MPI_INT, MPI_MAX, 3}, {MPI_INT, MPI_SUM, 0}, {spaced_pair, compose, 11}};
  for (int i = 0; i < 8; ++i) {
    c->type = kinds[i / 2].type;
    c->op = kinds[i / 2].op;
    c->count = kinds[i / 2].count;
    c->rounds = rounds[i / 2];
    c->in_place = i % 2;
    c->root = c->in_place ? 0 : (i / 2 + 1) % c->size;
    compare_reductions(c);
    compare_movements(c);
  }
  free(c);
  return NULL;
}

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "wrong: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check_odd_cases(int rank, int size) {
  struct {
    double value;
    int rank;
  } pairs[2] = {{-rank, rank}, {rank, rank}};
  MPI_Allreduce(MPI_IN_PLACE, pairs, 2, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD);
  require(pairs[0].rank == size - 1 && pairs[1].rank == 0, "a predefined type with padding");

  int value = rank + 5;
  const int one = 1;
  MPI_Aint address;
  MPI_Datatype absolute;
  MPI_Get_address(&value, &address);
  MPI_Type_create_hindexed(1, &one, &address, MPI_INT, &absolute);
  MPI_Type_commit(&absolute);
  MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD);
  MPI_Type_free(&absolute);
  require(*(volatile int*)&value == 5, "MPI_BOTTOM");

  MPI_Comm half, inter;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0, -rank, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 0 ? size - 1 : 0, 0, &inter);
  MPI_Allreduce(&one, &value, 1, MPI_INT, MPI_SUM, inter);
  require(value == (rank == 0 ? size - 1 : 1), "an intercommunicator");
  compare_all(&half);
  MPI_Comm_set_errhandler(half, MPI_ERRORS_RETURN);
  require(MPI_Bcast(&value, 1, MPI_INT, size, half) != MPI_SUCCESS, "a root that does not exist");
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}

static void finish(void) {
  int ranks = 1, size, rank;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  require(ranks == size, "a call from an exit handler");
  MPI_Finalize();
  if (rank == 0) puts("all agree");
}

int main(int argc, char** argv) {
  const int threads = argc > 1 && strcmp(argv[1], "threads") == 0;
  int provided, rank, size;
  if (getenv("ROUNDS")) sscanf(getenv("ROUNDS"), "%d,%d,%d,%d", rounds, rounds + 1, rounds + 2, rounds + 3);
  atexit(finish);
  MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(size >= 2 && size <= most_ranks, "the number of ranks");
  MPI_Type_create_indexed_block(2, 1, (int[]){2, 0}, MPI_INT, &spaced_pair);
  MPI_Type_commit(&spaced_pair);
  MPI_Op_create(compose_maps, 0, &compose);

  MPI_Comm comms[3] = {MPI_COMM_WORLD};
  pthread_t workers[3];
  for (int i = 1; threads && i < 3; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
  for (int i = 1; threads && i < 3; ++i) pthread_create(&workers[i], NULL, compare_all, &comms[i]);
  compare_all(&comms[0]);
  for (int i = 1; threads && i < 3; ++i) pthread_join(workers[i], NULL);
  check_odd_cases(rank, size);
}
