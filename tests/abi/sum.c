// Built as a program, and as a module for module_opener.c. Rank 0 prints a sum, and the library that it has.
#include <mpi.h>
#include <stdio.h>

int main(void) {
  char library[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int rank = 0, sum = 0, error_class = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&(int){rank + 1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Error_class(MPI_Send(&sum, -1, MPI_INT, 0, 0, MPI_COMM_WORLD), &error_class);
  MPI_Get_library_version(library, &(int){0});
  if (rank == 0) printf("sum %d from %s\n", sum, library);
  MPI_Finalize();
  return error_class != MPI_ERR_COUNT;
}
