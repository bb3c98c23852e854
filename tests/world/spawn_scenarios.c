// Usage: spawn_scenarios SCENARIO [ARGS...]. The children run the same scenario.

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char** arguments;
static MPI_Comm parent;
static int rank, size;

static MPI_Comm spawn(int processes, MPI_Comm parents) {
  MPI_Comm children;
  MPI_Comm_spawn(arguments[0], arguments + 1, processes, MPI_INFO_NULL, 0, parents, &children, MPI_ERRCODES_IGNORE);
  return children;
}

static int predefined(int key) {
  int *value, found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
  return *value;
}

static void introduce(void) {
  char host[MPI_MAX_PROCESSOR_NAME], folder[400];
  MPI_Get_processor_name(host, &(int){0});
  if (strcmp(arguments[2], "folder") == 0) puts(getcwd(folder, sizeof folder));
  printf("%s: %d (%s) of %d, application %d, universe %d, on %s\n", arguments[2], rank, getenv("PMI_RANK"), size,
         predefined(MPI_APPNUM), predefined(MPI_UNIVERSE_SIZE), host);
  MPI_Barrier(MPI_COMM_WORLD);
}

// Spawns so many, one job after another. Each sleeps for a second and has left before the next.
static void in_turn(void) {
  if (parent != MPI_COMM_NULL) {
    introduce();
    sleep(1);
    MPI_Barrier(parent);
    MPI_Comm_disconnect(&parent);
    return;
  }
  for (char** count = arguments + 2; *count; ++count) {
    sleep(1);
    MPI_Comm children = spawn(atoi(*count), MPI_COMM_WORLD);
    MPI_Barrier(children);
    MPI_Comm_disconnect(&children);
  }
}

// Each rank spawns as its own message arrives, so the order of the jobs depends on the platform.
static void racing(void) {
  static char data[1 << 20];
  if (parent != MPI_COMM_NULL) return (void)MPI_Recv(data, sizeof data, MPI_CHAR, 0, 0, parent, MPI_STATUS_IGNORE);
  if (rank == 0) usleep(2000);
  if (rank == 1) MPI_Recv(data, sizeof data, MPI_CHAR, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 2) MPI_Send(data, sizeof data, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  MPI_Comm children = spawn(rank + 1, MPI_COMM_SELF);
  for (int child = 0; child <= rank; ++child) MPI_Send(data, sizeof data, MPI_CHAR, child, 0, children);
}

// The child says when it has left MPI_Finalize, and the parent goes on for an hour.
static void finalizing(void) {
  const int is_child = parent != MPI_COMM_NULL;
  MPI_Comm other = is_child ? parent : spawn(1, MPI_COMM_WORLD);
  if (strcmp(arguments[2], "disconnected") == 0) MPI_Comm_disconnect(&other);
  if (!is_child) return (void)sleep(3600);
  MPI_Finalize();
  printf("left in hour %d\n", (int)(MPI_Wtime() / 3600));
  exit(arguments[3] ? atoi(arguments[3]) : 0);
}

static void deadlock(void) {
  char port[MPI_MAX_PORT_NAME];
  if (parent == MPI_COMM_NULL)
    return (void)MPI_Recv(NULL, 0, MPI_INT, 1, 5, spawn(2, MPI_COMM_WORLD), MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Open_port(MPI_INFO_NULL, port);
  MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &parent);
}

static void crash(void) {
  if (parent == MPI_COMM_NULL) return (void)MPI_Barrier(spawn(2, MPI_COMM_WORLD));
  if (rank == 1) puts("last words"), raise(SIGKILL);
}

// Spawns the command that follows.
static void command(void) {
  MPI_Comm children;
  MPI_Comm_spawn(arguments[2], arguments + 3, 3, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {{"introduce", introduce}, {"in_turn", in_turn}, {"racing", racing},  {"finalizing", finalizing},
                   {"deadlock", deadlock},   {"crash", crash},     {"command", command}};
  arguments = argv;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&parent);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; ++i) {
    if (strcmp(argv[1], scenarios[i].name) == 0) scenarios[i].run();
  }
  return MPI_Finalize();
}
