! The calls that profiling_tool.c counts.
program profiled
  use mpi
  implicit none
  integer :: copy, error
  call MPI_Init(error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  call MPI_Barrier(copy, error)
  call MPI_Finalize(error)
end program
