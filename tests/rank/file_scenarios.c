// Usage: file_scenarios SCENARIO FILE
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char megabyte[1000000];

int main(int argc, char** argv) {
  int rank, error_class;
  MPI_File file;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (MPI_File_open(MPI_COMM_WORLD, argv[2], MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file)) return 1;
  const double start = MPI_Wtime();

  if (strcmp(argv[1], "write") == 0) {
    MPI_Error_class(MPI_File_write(file, megabyte, sizeof megabyte, MPI_CHAR, MPI_STATUS_IGNORE), &error_class);
    if (error_class == MPI_ERR_NO_SPACE) puts("no space");
  } else if (strcmp(argv[1], "overlap") == 0) {
    MPI_File_iwrite(file, megabyte, sizeof megabyte, MPI_CHAR, &request);
    usleep(5000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {  // the last rank comes first
    usleep(10000 * (10 - (unsigned)rank));
    MPI_File_write_shared(file, &"0123456789"[rank], 1, MPI_CHAR, MPI_STATUS_IGNORE);
  }

  if (rank == 0) printf("%.1f ms\n", 1e3 * (MPI_Wtime() - start));
  MPI_File_close(&file);
  return MPI_Finalize();
}
