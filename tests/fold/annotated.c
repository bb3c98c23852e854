// Programs with SMPI's annotations: annotated SCENARIO
#include <mpi.h>
#include <string.h>
#include <time.h>

#include "held_memory.h"

static int rank;

static void lap(const char* name) {
  static double before;
  const double now = MPI_Wtime();
  if (rank == 0) printf("%s=%.2f ", name, now - before);
  before = now;
}

static void declared(void) {
  int ran = 0;
  smpi_execute_flops(2e9);
  lap("flops");
  smpi_execute(0.5);
  lap("real");
  smpi_execute_benched(0.25);
  lap("simulated");
  SMPI_SAMPLE_FLOPS(1e9)++ ran;
  SMPI_SAMPLE_DELAY(0.1) { ++ran; }
  lap("blocks");
  if (rank == 0) printf("ran=%d", ran);
}

static int turns_of_visit(const char* tag) {
  int ran = 0;
  SMPI_SAMPLE_LOCAL_TAG(int i = 0, i < 3, ++i, 5, -1, tag) { ++ran; }
  return ran;
}

static void sampled(void) {
  int i, ran[3] = {0}, all[3];
  SMPI_SAMPLE_LOCAL(i = 0, i < 100, ++i, 4, -1) { ++ran[0], smpi_execute_benched(0.01 * (i + 1)); }
  lap("local");
  SMPI_SAMPLE_GLOBAL(i = 0, i < 100, ++i, 6, -1) { ++ran[1], smpi_execute_benched(0.03); }
  lap("global");
  SMPI_SAMPLE_LOCAL(i = 0, i < 100, ++i, 50, 0.1) { ++ran[2], smpi_execute_benched(0.02); }
  lap("steady");
  MPI_Reduce(ran, all, 3, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank != 0) return;
  printf("ran=%d,%d,%d visits=", all[0], all[1], all[2]);
  for (const char* tags = "aaab"; *tags; ++tags) printf("%d", turns_of_visit(*tags == 'a' ? "a" : "b"));
}

static void burn(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) continue;
}

static void unbenched(void) {
  const double start = MPI_Wtime();
  smpi_bench_end();
  burn();
  smpi_bench_begin();
  const double middle = MPI_Wtime();
  burn();
  printf("%d", MPI_Wtime() - middle > 20 * (middle - start));
}

static int made;
static int* make_table(int size) { return ++made, SMPI_SHARED_MALLOC(size); }

static void shared(void) {
  const size_t size = 256 << 20, folded[] = {5000, size / 2, size / 2 + 10, size - 3};
  const size_t kept[] = {0, 4999, size / 2, size / 2 + 9, size - 3, size - 1};
  char* mixed = SMPI_PARTIAL_SHARED_MALLOC(size, folded, 2);
  int sum = 0;
  for (int i = 0; i < 6; ++i) mixed[kept[i]] = (char)(rank == 0 ? 1 << i : 0);
  MPI_Barrier(MPI_COMM_WORLD);
  const int was_private = mixed[0] == 0;
  MPI_Bcast(mixed, (int)size, MPI_CHAR, 0, MPI_COMM_WORLD);
  for (int i = 0; i < 6; ++i) sum += mixed[kept[i]];

  int* table = SMPI_SHARED_CALL(make_table, "one", 64);
  if (rank == 0) *table = 7;
  MPI_Barrier(MPI_COMM_WORLD);
  const int is_same = SMPI_SHARED_CALL(make_table, "one", 64) == table;
  (void)SMPI_SHARED_CALL(make_table, "two", 64);
  if (rank == 1)
    printf("private=%d sum=%d seen=%d same=%d made=%d small=%d", was_private, sum, *table, is_same, made,
           held_memory() < 16);
  SMPI_SHARED_FREE(mixed);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "declared") == 0) declared();
  if (strcmp(argv[1], "sampled") == 0) sampled();
  if (strcmp(argv[1], "unbenched") == 0) unbenched();
  if (strcmp(argv[1], "shared") == 0) shared();
  if (strcmp(argv[1], "negative") == 0) smpi_execute_flops(-1);
  if (strcmp(argv[1], "outside") == 0) SMPI_PARTIAL_SHARED_MALLOC(100, ((size_t[]){0, 101}), 1);
  if (strcmp(argv[1], "barrier") == 0) {
    SMPI_SAMPLE_LOCAL(int i = 0, i < 9, ++i, 2, -1) MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
