// Under `tutti exec`: times MPI_Allreduce as the program gets it, and the MPI library's own function called directly,
// in alternating batches. Prints bytes, the two median times in seconds, and the median ratio of neighbouring batches.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { batches = 201, largest = 1 << 20 };
typedef int Allreduce(const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm);

static double input[largest / sizeof(double)];
static double output[largest / sizeof(double)];

static double seconds_per_call(Allreduce* allreduce, int count, int calls) {
  allreduce(input, output, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < calls; ++i) allreduce(input, output, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return (MPI_Wtime() - start) / calls;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median(double* values) {
  qsort(values, batches, sizeof *values, ascending);
  return values[batches / 2];
}

int main(void) {
  MPI_Init(NULL, NULL);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Dl_info library;
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &library);
  Allreduce* direct = (Allreduce*)dlsym(dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD), "PMPI_Allreduce");
  for (size_t i = 0; i < largest / sizeof(double); ++i) input[i] = (double)i;

  for (int bytes = 8; bytes <= largest; bytes *= 2) {
    const int count = bytes / (int)sizeof(double);
    const int calls = 2 + 500000 / (1000 + bytes);
    double own[batches], tutti[batches], ratio[batches];
    for (int batch = 0; batch < batches; ++batch) {
      if (batch % 2 == 0) own[batch] = seconds_per_call(direct, count, calls);
      tutti[batch] = seconds_per_call(MPI_Allreduce, count, calls);
      if (batch % 2 == 1) own[batch] = seconds_per_call(direct, count, calls);
      ratio[batch] = tutti[batch] / own[batch];
    }
    if (rank == 0) printf("%d %g %g %g\n", bytes, median(own), median(tutti), median(ratio));
  }
  MPI_Finalize();
}
