// Ordinary MPI programs with large arrays: large_arrays SCENARIO [MiB]
#include <malloc.h>
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "held_memory.h"

enum { mebibyte = 1 << 20 };
static int rank, ranks;

// Whether addresses a block apart are the same memory.
static int is_folded(void* memory) {
  volatile char* bytes = memory;
  bytes[0] = 1;
  bytes[mebibyte] = 2;
  return bytes[0] == 2;
}

static void allocators(const void* early) {
  const size_t size = 2 * mebibyte;
  void *aligned = NULL, *of_mpi = NULL, *of_window = NULL;
  MPI_Win window;
  if (posix_memalign(&aligned, 4 * mebibyte, size) != 0 || (uintptr_t)aligned % (4 * mebibyte) != 0) abort();
  MPI_Alloc_mem((MPI_Aint)size, MPI_INFO_NULL, &of_mpi);
  MPI_Win_allocate((MPI_Aint)size, 1, MPI_INFO_NULL, MPI_COMM_SELF, &of_window, &window);
  char* grown = realloc(strdup("kept"), size);
  if (strcmp(grown, "kept") != 0 || malloc_usable_size(grown) < size) abort();
  char* shrunk = realloc(grown, size - 1);
  if (strcmp(shrunk, "kept") != 0) abort();
  volatile char* zeros = calloc(size, 1);
  if (zeros[0] != 0) abort();
  void* all[] = {(void*)early,       malloc(size),        (void*)zeros, aligned,   aligned_alloc(64, size),
                 memalign(64, size), realloc(NULL, size), of_mpi,       of_window, shrunk};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i) printf("%d", is_folded(all[i]));
  printf("\n");
  for (size_t i = 0; i < 7; ++i) free(all[i]);
  free(shrunk);
  MPI_Free_mem(of_mpi);
  MPI_Win_free(&window);
}

static void keep_left(void* left, void* right, int* count, MPI_Datatype* type) {
  (void)left, (void)right, (void)count, (void)type;
}

static void one_sided(double* exposed, double* local, int count) {
  const int next = (rank + 1) % ranks;
  MPI_Win window;
  MPI_Win_create(exposed, (MPI_Aint)count * 8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(local, count, MPI_DOUBLE, next, 0, count, MPI_DOUBLE, window);
  MPI_Win_fence(0, window);
  MPI_Accumulate(local, count, MPI_DOUBLE, next, 0, count, MPI_DOUBLE, MPI_SUM, window);
  MPI_Win_fence(0, window);
  MPI_Get(local, count, MPI_DOUBLE, next, 0, count, MPI_DOUBLE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

static void messages(int mebibytes) {
  const int count = mebibytes * (mebibyte / 8), next = (rank + 1) % ranks, last = (rank + ranks - 1) % ranks;
  double *in = calloc((size_t)count, 8), *out = calloc((size_t)count, 8);
  MPI_Datatype strided;
  MPI_Type_vector(count / 64, 32, 64, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
  MPI_Op own;
  MPI_Op_create(keep_left, 0, &own);
  MPI_Sendrecv(in, count, MPI_DOUBLE, next, 0, out, count, MPI_DOUBLE, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(in, 1, strided, next, 0, out, 1, strided, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Bcast(in, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(in, out, 8192, MPI_DOUBLE, own, MPI_COMM_WORLD);
  MPI_Scan(in, out, count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  for (int block = count / ranks; block > 0; block /= 64) {
    MPI_Alltoall(in, block, MPI_DOUBLE, out, block, MPI_DOUBLE, MPI_COMM_WORLD);
    MPI_Allgather(in, block, MPI_DOUBLE, out, block, MPI_DOUBLE, MPI_COMM_WORLD);
    MPI_Reduce_scatter_block(in, out, block, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  one_sided(out, in, count);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("%ld\n", held_memory());
  free(in);
  free(out);
}

// Rank 1 alone contributes from folded memory.
static void mixed(void) {
  enum { count = 4096 };
  static int own[count], all[4 * count];
  int* folded = malloc(2 * mebibyte);
  for (int i = 0; i < count; ++i) own[i] = folded[i] = 1 + rank;
  memset(all, 0xff, sizeof all);
  MPI_Allgather(rank == 1 ? folded : own, count, MPI_INT, all, count, MPI_INT, MPI_COMM_WORLD);
  for (int peer = 0; rank == 2 && peer < ranks; ++peer) printf("%d%d ", all[peer * count], all[(peer + 1) * count - 1]);
  free(folded);
}

int main(int argc, char** argv) {
  void* early = strcmp(argv[1], "allocators") == 0 ? malloc(2 * mebibyte) : NULL;
  if (strcmp(argv[1], "tool") == 0) return printf("%d", is_folded(malloc(2 * mebibyte))), 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (early) allocators(early);
  if (strcmp(argv[1], "messages") == 0) messages(atoi(argv[2]));
  if (strcmp(argv[1], "mixed") == 0) mixed();
  if (strcmp(argv[1], "system") == 0 && system(argv[2]) != 0) abort();
  if (strcmp(argv[1], "huge") == 0) printf("%d", malloc((size_t)atoi(argv[2]) * mebibyte) != NULL);
  MPI_Finalize();
}
