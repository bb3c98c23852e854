// A PMPI tool, for programs in C and Fortran. It counts the calls to MPI_Barrier, and to a function that Tutti's own
// constructors would use if they went through the public names.
#include <mpi.h>
#include <stdio.h>

static int barriers, allreduces;

#pragma GCC visibility push(default)

int MPI_Barrier(MPI_Comm comm) {
  ++barriers;
  return PMPI_Barrier(comm);
}

int MPI_Allreduce(const void* from, void* into, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  ++allreduces;
  return PMPI_Allreduce(from, into, count, type, op, comm);
}

int MPI_Finalize(void) {
  printf("barriers %d, allreduces %d\n", barriers, allreduces);
  return PMPI_Finalize();
}
