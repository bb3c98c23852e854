#include <smpi/smpi.h>

#include <cstdio>

int main() {
  MPI_Init(nullptr, nullptr);
  const char* const array = new char[2 << 20]();
  try {
    SMPI_SAMPLE_LOCAL(int i = 0, i < 10, ++i, 3, -1) { throw i; }
  } catch (int) {
    MPI_Barrier(MPI_COMM_WORLD);
  }
  SMPI_SAMPLE_GLOBAL_TAG(int i = 0, i < 10, ++i, 2, -1, "tag") { smpi_execute_benched(0.5); }
  MPI_Send(array, 0, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  std::printf("%.2f", MPI_Wtime());
  delete[] array;
  MPI_Finalize();
}
