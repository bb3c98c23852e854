// Checks an MPI library against values that each rank works out for itself. It runs on any number of ranks.
//
// Usage: conformance [SECTION...]
//
// Many installations of MPI cannot create processes, so on real ones those sections run only if they are named.

#include "conformance.h"

int world_rank, world_size, left, right;
char current_case[200];
bool is_mpich_4_0, is_mpich_family, is_intel_mpi, is_open_mpi, is_tutti;
MPI_Comm numbering;

_Atomic int failures;
static _Atomic long checks;

static const struct {
  const char* name;
  void (*run)(void);
  bool creates_processes;
} sections[] = {
    {"collectives", test_collectives},
    {"collective_forms", test_collective_forms},
    {"point_to_point", test_point_to_point},
    {"requests", test_requests},
    {"datatypes", test_datatypes},
    {"operations", test_operations},
    {"communicators", test_communicators},
    {"intercommunicators", test_intercommunicators},
    {"topologies", test_topologies},
    {"windows", test_windows},
    {"window_access", test_window_access},
    {"window_epochs", test_window_epochs},
    {"attributes", test_attributes},
    {"sessions", test_sessions},
    {"partitioned", test_partitioned},
    {"generalised_requests", test_generalised_requests},
    {"mpi_4_1", test_additions_of_mpi_4_1},
    {"files", test_files},
    {"file_access", test_file_access},
    {"file_representations", test_file_representations},
    {"spawning", test_spawning, true},
    {"ports", test_ports, true},
    {"joining", test_joining, true},
    {"errors", test_errors},
    {"threads", test_threads},
};

void check(bool passed, const char* text, const char* file, int line) {
  ++checks;
  if (!passed && ++failures <= 10)
    fprintf(stderr, "%s:%d: rank %d FAILED: %s %s\n", file, line, world_rank, text, current_case);
}

void check_equal(long long actual, long long expected, const char* text, const char* file, int line) {
  char message[300] = "";
  if (actual != expected) snprintf(message, sizeof message, "%s is %lld, not %lld", text, actual, expected);
  check(actual == expected, message, file, line);
}

void* allocate(long count, size_t size) {
  void* memory = calloc((size_t)count + 1, size);
  if (!memory) MPI_Abort(MPI_COMM_WORLD, 1);
  return memory;
}

int world_rank_of(MPI_Comm comm, int rank, bool remote) {
  MPI_Group group, world;
  int result;
  (remote ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
  MPI_Comm_group(numbering, &world);
  MPI_Group_translate_ranks(group, 1, &rank, world, &result);
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  return result;
}

static int find_section(const char* name) {
  for (int i = 0; i < LENGTH(sections); ++i) {
    if (strcmp(name, sections[i].name) == 0) return i;
  }
  fprintf(stderr, "conformance: there is no section \"%s\"\n", name);
  exit(2);
}

int main(int argc, char** argv) {
  bool wanted[LENGTH(sections)] = {false};
  const bool is_child = argc > 2 && strcmp(argv[1], "--child") == 0;
  for (int i = 1; i < argc && !is_child; ++i) wanted[find_section(argv[i])] = true;

  // Libraries run other code at this level, so the section has to be named.
  const int threads = find_section("threads");
  wanted[threads] ? MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0}) : MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world_size);
  left = (world_rank + world_size - 1) % world_size;
  right = (world_rank + 1) % world_size;
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Get_library_version(library, &(int){0});
  is_mpich_4_0 = strstr(library, "MPICH Version:\t4.0") != NULL;
  is_intel_mpi = strstr(library, "Intel(R) MPI") != NULL;
  is_mpich_family = is_intel_mpi || strstr(library, "PICH Version:") != NULL;
  is_open_mpi = strstr(library, "Open MPI") == library;
  is_tutti = strstr(library, "Tutti") == library;
  numbering = MPI_COMM_WORLD;
  if (is_child) play_child(argv[2], argv + 3);

  for (int i = 0; i < LENGTH(sections); ++i) {
    if (argc > 1 ? !wanted[i] : i == threads || (sections[i].creates_processes && !is_tutti)) continue;
    const int failures_before = failures;
    checks = 0;
    current_case[0] = '\0';
    sections[i].run();
    int failed = failures - failures_before;
    MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (world_rank == 0)
      printf("%s: %s (%ld checks on rank 0)\n", sections[i].name, failed ? "FAILED" : "passed", checks);
  }
  MPI_Finalize();
  // Each rank's own verdict, which holds even if the allreduce above is what is broken.
  return failures > 0;
}
