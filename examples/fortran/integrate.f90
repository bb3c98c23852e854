! Integrates 4 / (1 + x**2) from 0 to 1, through the `use mpi_f08` binding.
!
!   mpif90.mpich integrate.f90 -o integrate
!   tutti run -np 16 ./integrate
program integrate
  use mpi_f08
  implicit none
  integer :: rank, ranks, intervals, i
  double precision, asynchronous :: area
  type(MPI_Request) :: request

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (rank == 0) intervals = 1000000
  call MPI_Bcast(intervals, 1, MPI_INTEGER, 0, MPI_COMM_WORLD)

  area = 0
  do i = rank + 1, intervals, ranks
    area = area + 4 / (1 + ((i - 0.5d0) / intervals)**2) / intervals
  end do

  call MPI_Iallreduce(MPI_IN_PLACE, area, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  if (rank == 0) print '(A,F11.9)', 'pi is about ', area
  call MPI_Finalize()
end program integrate
