! One-sided calls through each of the three bindings, on ranks that share a node.

subroutine through_header
  use iso_c_binding
  implicit none
  include 'mpif.h'
  integer :: win, request
#include "windows.inc"
end subroutine

subroutine through_module
  use iso_c_binding
  use mpi
  implicit none
  integer :: win, request
#include "windows.inc"
end subroutine

subroutine through_f08
  use iso_c_binding
  use mpi_f08
  implicit none
  type(MPI_Win) :: win
  type(MPI_Request) :: request
#include "windows.inc"
end subroutine

program windows
  use mpi_f08
  implicit none
  integer :: rank
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call through_header
  call through_module
  call through_f08
  if (rank == 0) print '(a)', 'passed'
  call MPI_Finalize()
end program
