! Each rank prints a line, and then waits for ever.
program stuck
  use mpi
  integer :: value, error
  call MPI_Init(error)
  print '(a)', 'about to receive'
  call MPI_Recv(value, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
end program
