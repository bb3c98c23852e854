// Makes one collective call for each line of a file, and prints what Open MPI's monitoring saw each rank send.
// A line is: COLLECTIVE BYTES ROOT [PARAMETER VALUE]...; the parameters hold for that call alone.
// Output lines are: CASE FROM TO MESSAGES BYTES.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { most_ranks = 64, most_settings = 8 };

typedef struct {
  size_t messages[most_ranks];
  size_t bytes[most_ranks];
} Sent;

static Sent sent;

// Open MPI's monitoring layer reports each message to this function. Its own version keeps only totals for the whole
// run, which would cost a launch for every case.
void mca_common_monitoring_record_pml(int to, size_t bytes, int tag) {
  (void)tag;
  sent.messages[to] += 1;
  sent.bytes[to] += bytes;
}

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "cannot use %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// Returns the value that the parameter had.
static int set_parameter(const char* name, int value) {
  int index, count, before;
  MPI_T_cvar_handle handle;
  require(MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS, name);
  MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
  MPI_T_cvar_read(handle, &before);
  require(MPI_T_cvar_write(handle, &value) == MPI_SUCCESS, name);
  MPI_T_cvar_handle_free(&handle);
  return before;
}

static void call(const char* name, int bytes, int root, MPI_Comm comm) {
  int size, counts[most_ranks], ints[most_ranks], starts[most_ranks];
  MPI_Comm_size(comm, &size);
  for (int i = 0; i < size; ++i) counts[i] = bytes, ints[i] = bytes / 4, starts[i] = i * bytes;
  char* in = calloc((size_t)size, (size_t)bytes + 1);
  char* out = calloc((size_t)size, (size_t)bytes + 1);
  const MPI_Datatype byte = MPI_BYTE;
  // clang-format off
  if (!strcmp(name, "allgather")) MPI_Allgather(in, bytes, byte, out, bytes, byte, comm);
  else if (!strcmp(name, "allgatherv")) MPI_Allgatherv(in, bytes, byte, out, counts, starts, byte, comm);
  else if (!strcmp(name, "allreduce")) MPI_Allreduce(in, out, bytes / 4, MPI_INT, MPI_SUM, comm);
  else if (!strcmp(name, "alltoall")) MPI_Alltoall(in, bytes, byte, out, bytes, byte, comm);
  else if (!strcmp(name, "alltoallv")) MPI_Alltoallv(in, counts, starts, byte, out, counts, starts, byte, comm);
  else if (!strcmp(name, "barrier")) MPI_Barrier(comm);
  else if (!strcmp(name, "bcast")) MPI_Bcast(out, bytes, byte, root, comm);
  else if (!strcmp(name, "exscan")) MPI_Exscan(in, out, bytes / 4, MPI_INT, MPI_SUM, comm);
  else if (!strcmp(name, "gather")) MPI_Gather(in, bytes, byte, out, bytes, byte, root, comm);
  else if (!strcmp(name, "gatherv")) MPI_Gatherv(in, bytes, byte, out, counts, starts, byte, root, comm);
  else if (!strcmp(name, "reduce")) MPI_Reduce(in, out, bytes / 4, MPI_INT, MPI_SUM, root, comm);
  else if (!strcmp(name, "reduce_scatter")) MPI_Reduce_scatter(in, out, ints, MPI_INT, MPI_SUM, comm);
  else if (!strcmp(name, "reduce_scatter_block")) MPI_Reduce_scatter_block(in, out, bytes / 4, MPI_INT, MPI_SUM, comm);
  else if (!strcmp(name, "scan")) MPI_Scan(in, out, bytes / 4, MPI_INT, MPI_SUM, comm);
  else if (!strcmp(name, "scatter")) MPI_Scatter(in, bytes, byte, out, bytes, byte, root, comm);
  else if (!strcmp(name, "scatterv")) MPI_Scatterv(in, counts, starts, byte, out, bytes, byte, root, comm);
  else require(0, name);
  // clang-format on
  free(in);
  free(out);
}

// Open MPI binds forced algorithms when a communicator is made, so each case gets its own.
static Sent run_case(char* line) {
  const char* collective = strtok(line, " \n");
  const int bytes = atoi(strtok(NULL, " \n"));
  const int root = atoi(strtok(NULL, " \n"));
  const char* names[most_settings];
  int values[most_settings], settings = 0;
  for (; settings < most_settings && (names[settings] = strtok(NULL, " \n")); ++settings) {
    values[settings] = set_parameter(names[settings], atoi(strtok(NULL, " \n")));
  }
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  sent = (Sent){0};
  call(collective, bytes, root, comm);
  const Sent in_call = sent;
  MPI_Comm_free(&comm);
  while (settings-- > 0) set_parameter(names[settings], values[settings]);
  return in_call;
}

int main(int argc, char** argv) {
  int provided, rank, size;
  MPI_Init(&argc, &argv);
  MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(size <= most_ranks, "so many ranks");

  FILE* cases = argc == 2 ? fopen(argv[1], "r") : NULL;
  require(cases != NULL, "the file of cases");
  char line[1024];
  static Sent all[most_ranks];
  for (int number = 0; fgets(line, sizeof line, cases); ++number) {
    const Sent own = run_case(line);
    MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (int from = 0; rank == 0 && from < size; ++from) {
      for (int to = 0; to < size; ++to) {
        if (all[from].messages[to] == 0) continue;
        printf("%d %d %d %zu %zu\n", number, from, to, all[from].messages[to], all[from].bytes[to]);
      }
    }
  }
  fclose(cases);
  MPI_T_finalize();
  MPI_Finalize();
  return 0;
}
