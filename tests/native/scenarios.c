// Small programs for the tests of `tutti exec`, chosen by the first argument.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { count = 1000 };
static double input[count], output[8 * count];
static int rank, size;

// The C++ library's operator new, so that only Tutti's allocations are counted, and not the MPI library's.
static long allocations;
void* counted_new(size_t bytes) __asm__("_Znwm");
void* counted_new(size_t bytes) { return ++allocations, malloc(bytes); }
void* counted_aligned_new(size_t bytes, size_t alignment) __asm__("_ZnwmSt11align_val_t");
void* counted_aligned_new(size_t bytes, size_t alignment) {
  return ++allocations, aligned_alloc(alignment, (bytes + alignment) / alignment * alignment);
}

static void print_allocations(void) {
  MPI_Datatype strided;
  MPI_Type_vector(10, 1, 2, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
  int counts[8], places[8];
  for (int i = 0; i < size; ++i) counts[i] = 3, places[i] = 5 * i;
  long warming_up = 0;
  for (int round = 0; round < 20; ++round) {
    if (round == 2) warming_up = allocations;
    for (int n = 1; n <= count; n *= 10) MPI_Allreduce(input, output, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Bcast(output, 2, strided, round % size, MPI_COMM_WORLD);
    MPI_Alltoallv(input, counts, places, MPI_DOUBLE, output, counts, places, MPI_DOUBLE, MPI_COMM_WORLD);
  }
  printf("allocations: %s at first, %ld later\n", warming_up > 0 ? "some" : "none", allocations - warming_up);
}

static void print_bits(void) {
  uint64_t state = (uint64_t)rank + 1, digest = 0;
  for (int i = 0; i < count; ++i) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    input[i] = (double)(int64_t)state / (double)(1 + (state >> 20) % 100000);
  }
  MPI_Allreduce(input, output, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  for (size_t i = 0; i < count * sizeof(double); ++i) digest = digest * 1099511628211U + ((unsigned char*)output)[i];
  if (rank == 0) printf("%016llx\n", (unsigned long long)digest);
}

// Only the last two ranks broadcast. Their communicator is made twice.
static void repeat_calls(void) {
  for (int i = 0; i < 60; ++i) MPI_Allreduce(input, output, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; i < 15; ++i) MPI_Barrier(MPI_COMM_WORLD);
  for (int turn = 0; turn < 2; ++turn) {
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank >= size - 2 ? 0 : MPI_UNDEFINED, 0, &pair);
    if (pair == MPI_COMM_NULL) continue;
    for (int i = 0; i < 60; ++i) MPI_Bcast(output, 100 + i % 20, MPI_DOUBLE, i % 2, pair);
    MPI_Comm_free(&pair);
  }
  print_bits();
}

// Parents and children sum among themselves, across their intercommunicator, and all together.
static void spawn_children(char** argv) {
  MPI_Comm parent, others, all;
  MPI_Comm_get_parent(&parent);
  others = parent;
  if (parent == MPI_COMM_NULL) {
    MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others, MPI_ERRCODES_IGNORE);
  }
  MPI_Intercomm_merge(others, parent != MPI_COMM_NULL, &all);
  const MPI_Comm comms[] = {MPI_COMM_WORLD, others, all};
  int one = 1, sums[3];
  for (int i = 0; i < 60; ++i) MPI_Allreduce(&one, &sums[i % 3], 1, MPI_INT, MPI_SUM, comms[i % 3]);
  if (rank == 0 && parent == MPI_COMM_NULL) printf("%d %d %d\n", sums[0], sums[1], sums[2]);
  MPI_Comm_free(&all);
  MPI_Comm_disconnect(&others);
}

// All that MPICH has, less the two that Tutti takes.
static void use_many_communicators(void) {
  enum { many = 2044 };
  static MPI_Comm comms[many];
  int total = 0;
  for (int i = 0; i < many; ++i) {
    int one = 1;
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, comms[i]);
    total += one;
  }
  for (int i = 0; i < many; ++i) MPI_Comm_free(&comms[i]);
  if (rank == 0) printf("total %d\n", total);
}

// The last rank loads the library before the given round.
static void load_late(const char* library, int loading_round) {
  int wrong = 0;
  for (int round = 0; round < 40; ++round) {
    if (round == loading_round && rank == size - 1 && !dlopen(library, RTLD_NOW)) MPI_Abort(MPI_COMM_WORLD, 1);
    int value = rank == 0 ? round : -1, sum = 0;
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    wrong |= sum != round * size;
  }
  if (wrong) MPI_Abort(MPI_COMM_WORLD, 1);
}

static void make_known_calls(void) {
  for (int i = 0; i < 5; ++i) MPI_Allreduce(input, output, 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Comm others;
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0 ? 0 : MPI_UNDEFINED, 0, &others);
  if (rank == 0) return;
  for (int i = 0; i < 3; ++i) MPI_Bcast(output, 8, MPI_DOUBLE, 0, others);
  MPI_Comm_free(&others);
}

static void use_window(void) {
  MPI_Win window;
  MPI_Win_create(output, sizeof output, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  for (int turn = 0; turn < 30; ++turn) {
    MPI_Win_fence(0, window);
    MPI_Put(input, count, MPI_DOUBLE, (rank + 1) % size, 0, count, MPI_DOUBLE, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Get(input, count, MPI_DOUBLE, 0, count, count, MPI_DOUBLE, window);
    MPI_Win_unlock(0, window);
  }
  MPI_Win_free(&window);
}

static void use_file(const char* name) {
  MPI_File file;
  MPI_Info hints;
  MPI_Info_create(&hints);
  MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_set_info(file, hints);
  for (int turn = 0; turn < 30; ++turn) {
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof output, output, 8 * count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, input, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
  }
  MPI_File_close(&file);
  MPI_Info_free(&hints);
}

static void use_neighbours_and_groups(void) {
  MPI_Comm ring, half, both;
  const int counts[] = {count / 2, count / 2}, places[] = {0, count / 2};
  MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){1}, 0, &ring);
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 0, 7, &both);
  for (int turn = 0; turn < 50; ++turn) {
    MPI_Neighbor_alltoallv(input, counts, places, MPI_DOUBLE, output, counts, places, MPI_DOUBLE, ring);
    MPI_Allreduce(input, output, count, MPI_DOUBLE, MPI_SUM, both);
  }
}

// As mpi4py does, whether or not the library has these functions.
typedef int WideAllgatherv(const void*, int64_t, MPI_Datatype, void*, const int64_t*, const int64_t*, MPI_Datatype,
                           MPI_Comm);

static void call_with_wide_counts(void) {
  const int64_t counts[] = {1, 1}, places[] = {1, 0};
  WideAllgatherv* wide_allgatherv = (WideAllgatherv*)dlsym(RTLD_DEFAULT, "MPI_Allgatherv_c");
  input[0] = 10 + rank;
  wide_allgatherv(input, 1, MPI_DOUBLE, output, counts, places, MPI_DOUBLE, MPI_COMM_WORLD);
  if (rank == 0) printf("%g %g\n", output[0], output[1]);
}

#if MPI_VERSION >= 4
static int use_only_a_session(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "scenario", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Barrier(comm);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  puts("session ended");
  return MPI_Session_finalize(&session);
}
#endif

int main(int argc, char** argv) {
#if MPI_VERSION >= 4
  if (strcmp(argv[1], "session") == 0) return use_only_a_session();
#endif
  // Only a session may do this, but the warning comes before the library's refusal.
  if (strcmp(argv[1], "early") == 0) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (strcmp(argv[1], "allocations") == 0) print_allocations();
  if (strcmp(argv[1], "bits") == 0) print_bits();
  if (strcmp(argv[1], "communicators") == 0) use_many_communicators();
  if (strcmp(argv[1], "load") == 0) load_late(argv[2], atoi(argv[3]));
  if (strcmp(argv[1], "known") == 0) make_known_calls();
  if (strcmp(argv[1], "window") == 0) use_window();
  if (strcmp(argv[1], "file") == 0) use_file(argv[2]);
  if (strcmp(argv[1], "groups") == 0) use_neighbours_and_groups();
  if (strcmp(argv[1], "repeat") == 0) repeat_calls();
  if (strcmp(argv[1], "abort") == 0) repeat_calls(), MPI_Abort(MPI_COMM_WORLD, 9);
  if (strcmp(argv[1], "spawn") == 0) spawn_children(argv);
  if (strcmp(argv[1], "wide") == 0) call_with_wide_counts();
  MPI_Finalize();
  if (strcmp(argv[1], "become") == 0) execvp(argv[2], argv + 2);
}
