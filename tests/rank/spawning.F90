! Spawning, ports and names through each of the three bindings. The children are this program again.

subroutine through_header(self)
  implicit none
  include 'mpif.h'
  integer :: children, infos(2)
#include "spawning.inc"
end subroutine

subroutine through_module(self)
  use mpi
  implicit none
  integer :: children, infos(2)
#include "spawning.inc"
end subroutine

subroutine through_f08(self)
  use mpi_f08
  implicit none
  type(MPI_Comm) :: children
  type(MPI_Info) :: infos(2)
#include "spawning.inc"
end subroutine

program spawning
  use mpi_f08
  implicit none
  type(MPI_Comm) :: parent
  character(len=400) :: self
  character(len=12) :: word
  integer(MPI_ADDRESS_KIND) :: application
  integer :: rank
  logical :: found

  call MPI_Init()
  call MPI_Comm_get_parent(parent)
  if (parent == MPI_COMM_NULL) then
    call get_command_argument(0, self)
    call through_header(self)
    call through_module(self)
    call through_f08(self)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    if (rank == 0) print '(a)', 'passed'
  else
    ! Its application, how many arguments it has, and the last.
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, application, found)
    word = ''
    if (command_argument_count() > 0) call get_command_argument(command_argument_count(), word)
    write (self, '(2i1,a)') application, command_argument_count(), word
    call MPI_Send(self, 14, MPI_CHARACTER, 0, 0, parent)
    call MPI_Comm_disconnect(parent)
  end if
  call MPI_Finalize()
end program
