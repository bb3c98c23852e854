// swept [fail N | hang N FILE | scratch]: shares a vector among the ranks, and misbehaves as told on N of them.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// The C library's sleeps would be simulated.
static void really_sleep(struct timespec time) { syscall(SYS_nanosleep, &time, NULL); }

enum { total = 1 << 16 };
static double part[total], sum[total];

int main(int argc, char** argv) {
  int rank = 0, size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* mode = argc > 1 && rank == 0 ? argv[1] : "";
  const int is_chosen = argc > 2 && atoi(argv[2]) == size;
  if (strcmp(mode, "fail") == 0 && is_chosen) {
    puts("<img src=x onerror=\"document.title='run'\">, \"bad\"");
    fflush(stdout);
    MPI_Abort(MPI_COMM_WORLD, 3);
  }
  if (strcmp(mode, "hang") == 0 && is_chosen) {
    FILE* file = fopen(argv[3], "w");
    fprintf(file, "%d %d\n", getpid(), getppid());
    fclose(file);
    really_sleep((struct timespec){200, 0});
  }
  if (strcmp(mode, "scratch") == 0) {
    FILE* file = fopen("scratch", "wx");
    if (file == NULL) MPI_Abort(MPI_COMM_WORLD, 4);
    really_sleep((struct timespec){0, 100000000});
    fclose(file);
    remove("scratch");
  }
  MPI_Allreduce(part, sum, total / size, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("done on %d\n", size);
  return MPI_Finalize();
}
