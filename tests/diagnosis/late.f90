program late
  use mpi
  implicit none
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 1) call sleep(1)
  call MPI_Barrier(MPI_COMM_WORLD, error) ! barrier
  call MPI_Finalize(error)
end program
