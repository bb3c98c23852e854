! Lets a spike of heat spread along a closed wire, through the `use mpi` binding. The total stays 1.
!
!   mpif90.mpich heat.f90 -o heat
!   tutti run -np 16 ./heat
program heat
  use mpi
  implicit none
  integer, parameter :: cells = 4, steps = 200
  integer :: ring, rank, ranks, left, right, step, ierr, requests(4)
  double precision, asynchronous :: u(0:cells + 1)
  double precision :: total

  call MPI_Init(ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., ring, ierr)
  call MPI_Comm_rank(ring, rank, ierr)
  call MPI_Cart_shift(ring, 0, 1, left, right, ierr)

  call MPI_Recv_init(u(0), 1, MPI_DOUBLE_PRECISION, left, 0, ring, requests(1), ierr)
  call MPI_Recv_init(u(cells + 1), 1, MPI_DOUBLE_PRECISION, right, 1, ring, requests(2), ierr)
  call MPI_Send_init(u(cells), 1, MPI_DOUBLE_PRECISION, right, 0, ring, requests(3), ierr)
  call MPI_Send_init(u(1), 1, MPI_DOUBLE_PRECISION, left, 1, ring, requests(4), ierr)

  u = 0
  if (rank == 0) u(1) = 1
  do step = 1, steps
    call MPI_Startall(4, requests, ierr)
    call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE, ierr)
    u(1:cells) = (u(0:cells - 1) + 2 * u(1:cells) + u(2:cells + 1)) / 4
  end do

  total = sum(u(1:cells))
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, ring, ierr)
  if (rank == 0) print '(A,F8.6,A,F8.6)', 'total heat ', total, ', peak ', u(1)
  call MPI_Finalize(ierr)
end program heat
