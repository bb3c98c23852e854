! What MPICH's Fortran wrappers need beyond the standard's C functions: attributes, callbacks and marker arguments.
! Stops with the number of the check that fails.
module classic
  use mpi
  implicit none
  integer(MPI_ADDRESS_KIND) :: deleted = 0
contains
  subroutine copy_plus_state(comm, keyval, state, original, copy, inherited, ierr)
    integer :: comm, keyval, ierr
    integer(MPI_ADDRESS_KIND) :: state, original, copy
    logical :: inherited
    copy = original + state
    inherited = .true.
    ierr = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, keyval, attribute, state, ierr)
    integer :: comm, keyval, ierr
    integer(MPI_ADDRESS_KIND) :: attribute, state
    deleted = attribute
    ierr = MPI_SUCCESS
  end subroutine

  subroutine keep_left(left, right, length, datatype)
    integer :: length, datatype, left(length), right(length)
    right = left
  end subroutine

  subroutine check_classic()
    integer :: keyval, copy, op, rank, number, ierr
    integer(MPI_ADDRESS_KIND) :: attribute, state = 5
    logical :: found
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, attribute, found, ierr)
    if (.not. found .or. attribute < 32767 .or. attribute > huge(0)) stop 1
    call MPI_Attr_get(MPI_COMM_WORLD, MPI_TAG_UB, number, found, ierr)
    if (.not. found .or. number /= attribute) stop 2

    call MPI_Comm_create_keyval(copy_plus_state, note_deletion, keyval, state, ierr)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, 2_MPI_ADDRESS_KIND**40, ierr)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierr)
    call MPI_Comm_get_attr(copy, keyval, attribute, found, ierr)
    if (.not. found .or. attribute /= 2_MPI_ADDRESS_KIND**40 + 5) stop 3
    call MPI_Comm_free(copy, ierr)
    if (deleted /= attribute) stop 4
    call MPI_Comm_delete_attr(MPI_COMM_WORLD, keyval, ierr)

    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
    call MPI_Op_create(keep_left, .false., op, ierr)
    call MPI_Allreduce(rank + 7, number, 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierr)
    if (number /= 7) stop 5
    end subroutine
end module

program callbacks
  use classic, only: check_classic
  use mpi_f08
  implicit none
  integer :: rank, keyval, table(2, 3), row(3), in_degree, out_degree
  integer(MPI_ADDRESS_KIND) :: attribute
  logical :: found
  type(MPI_Comm) :: copy
  type(MPI_Status) :: status

  call MPI_Init()
  call check_classic()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)

  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, attribute, found)
  if (.not. found .or. attribute < 32767 .or. attribute > huge(0)) stop 11
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, keyval, 0_MPI_ADDRESS_KIND)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, 42_MPI_ADDRESS_KIND)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy)
  call MPI_Comm_get_attr(copy, keyval, attribute, found)
  if (.not. found .or. attribute /= 42) stop 12

  ! A section with gaps becomes a derived datatype.
  table = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  call MPI_Sendrecv(table(2, :), 3, MPI_INTEGER, rank, 9, row, 3, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, status)
  if (any(row /= [2, 4, 6]) .or. status%MPI_SOURCE /= rank .or. status%MPI_TAG /= 9) stop 13

  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [rank], MPI_UNWEIGHTED, 1, [rank], MPI_UNWEIGHTED, &
                                      MPI_INFO_NULL, .false., copy)
  call MPI_Dist_graph_neighbors_count(copy, in_degree, out_degree, found)
  if (found .or. in_degree /= 1) stop 14
  call MPI_Allreduce(rank == 1, found, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD)
  if (.not. found) stop 15
  call MPI_Finalize()
  if (rank == 0) print '(A)', 'passed'
end program
