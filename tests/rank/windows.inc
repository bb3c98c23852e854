! The body of windows.F90's test, for a binding that has declared win and request.
  integer :: rank, ranks, left, right, ierror, key, old
  integer, volatile :: cells(4), got(2)
  integer, pointer :: part(:)
  integer(MPI_ADDRESS_KIND) :: value, bytes
  integer(MPI_ADDRESS_KIND), parameter :: zero = 0
  logical :: found
  type(c_ptr) :: base

  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  left = mod(rank + ranks - 1, ranks)
  right = mod(rank + 1, ranks)
  cells = 0
  bytes = 16
  call MPI_Win_create(cells, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierror)
  call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, ierror)
  if (.not. found .or. value /= 16) error stop 'size'
  call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, found, ierror)
  if (.not. found .or. value /= 4) error stop 'unit'
  call MPI_Win_get_attr(win, MPI_WIN_BASE, value, found, ierror)
  if (.not. found .or. value /= loc(cells)) error stop 'base'
  call MPI_Win_create_keyval(MPI_WIN_DUP_FN, MPI_WIN_NULL_DELETE_FN, key, zero, ierror)
  call MPI_Win_set_attr(win, key, bytes, ierror)
  call MPI_Win_get_attr(win, key, value, found, ierror)
  if (.not. found .or. value /= 16) error stop 'attribute'

  call MPI_Win_fence(0, win, ierror)
  call MPI_Put(rank, 1, MPI_INTEGER, right, zero, 1, MPI_INTEGER, win, ierror)
  call MPI_Accumulate(ranks, 1, MPI_INTEGER, right, zero + 1, 1, MPI_INTEGER, MPI_SUM, win, ierror)
  call MPI_Win_fence(MPI_MODE_NOSUCCEED, win, ierror)
  if (cells(1) /= left .or. cells(2) /= ranks) error stop 'fence'
  call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win, ierror)
  call MPI_Rget(got, 2, MPI_INTEGER, right, zero, 2, MPI_INTEGER, win, request, ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  call MPI_Compare_and_swap(rank, ranks, old, MPI_INTEGER, right, zero + 1, win, ierror)
  call MPI_Win_unlock(right, win, ierror)
  if (got(1) /= rank .or. got(2) /= ranks .or. old /= ranks) error stop 'lock'
  call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN, ierror)
  call MPI_Win_unlock(right, win, ierror)
  if (ierror == MPI_SUCCESS) error stop 'error'
  call MPI_Win_free(win, ierror)
  call MPI_Win_free_keyval(key, ierror)

  call MPI_Win_allocate_shared(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, ierror)
  call c_f_pointer(base, part, [4])
  part = rank
  call MPI_Win_fence(0, win, ierror)
  call MPI_Win_shared_query(win, right, bytes, old, base, ierror)
  call c_f_pointer(base, part, [4])
  if (any(part /= right) .or. bytes /= 16 .or. old /= 4) error stop 'shared'
  call MPI_Win_free(win, ierror)
