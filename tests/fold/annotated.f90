program annotated
  use mpi
  implicit none
  integer :: error
  double precision, allocatable :: array(:)
  call MPI_Init(error)
  allocate (array(2**18))
  array = 0
  call MPI_Bcast(array, size(array), MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, error)
  call smpi_execute_flops(3d9)
  call smpi_execute_benched(2d0)
  write (*, '(f4.2)', advance='no') MPI_Wtime()
  call MPI_Finalize(error)
end program
