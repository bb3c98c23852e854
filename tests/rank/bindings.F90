! Files, sessions, partitioned communication and generalised requests, through each of the three bindings.
! Stops with the number of the check that fails. Usage: fortran_bindings FILE
module notes
  implicit none
  integer :: file_errors = 0, frees = 0
  character(200) :: path
end module

#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define TAG_OF(name) name(MPI_TAG)
module through_header
  use notes
  implicit none
  include 'mpif.h'
#include "bindings.inc"
end module

module through_module
  use notes
  use mpi
  implicit none
#include "bindings.inc"
end module

#undef HANDLE
#undef STATUS
#undef TAG_OF
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define TAG_OF(name) name%MPI_TAG
module through_f08
  use notes
  use mpi_f08
  implicit none
#include "bindings.inc"
end module

program bindings
  use notes
  use mpi_f08
  use through_header, only: check_header => check
  use through_module, only: check_module => check
  use through_f08, only: check_f08 => check
  call get_command_argument(1, path)
  call MPI_Init()
  call check_header()
  call check_module()
  call check_f08()
  call MPI_Finalize()
end program
