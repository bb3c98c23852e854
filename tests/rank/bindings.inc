contains
  subroutine note_error(file, code)
    HANDLE(MPI_File) :: file
    integer :: code
    if (file /= MPI_FILE_NULL .and. code /= MPI_SUCCESS) file_errors = file_errors + 1
  end subroutine

  subroutine query(state, status, ierr)
    integer(MPI_ADDRESS_KIND) :: state
    STATUS(status)
    integer :: ierr
    TAG_OF(status) = int(state)
    ierr = MPI_SUCCESS
  end subroutine

  subroutine release(state, ierr)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: ierr
    frees = frees + int(state)
    ierr = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, is_complete, ierr)
    integer(MPI_ADDRESS_KIND) :: state
    logical :: is_complete
    integer :: ierr
    if (is_complete .or. state /= 7) stop 1
    ierr = MPI_SUCCESS
  end subroutine

  subroutine check()
    HANDLE(MPI_Session) :: session
    HANDLE(MPI_Group) :: group
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_File) :: file
    HANDLE(MPI_Errhandler) :: handler
    HANDLE(MPI_Request) :: request, send
    STATUS(status)
    integer(MPI_ADDRESS_KIND), save :: state = 7
    integer, volatile :: out(2), in(2)
    integer :: rank, ranks, next, count, ierr

    call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session, ierr)
    call MPI_Group_from_session_pset(session, "mpi://WORLD", group, ierr)
    call MPI_Comm_create_from_group(group, "tag", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, comm, ierr)
    call MPI_Comm_rank(comm, rank, ierr)
    call MPI_Comm_size(comm, ranks, ierr)
    next = mod(rank + 1, ranks)
    out = [rank, -rank]

    call MPI_File_open(comm, path, MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file, ierr)
    call MPI_File_set_view(file, 4_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, "native", MPI_INFO_NULL, ierr)
    call MPI_File_write_ordered(file, out, 2, MPI_INTEGER, MPI_STATUS_IGNORE, ierr)
    call MPI_Barrier(comm, ierr)
    call MPI_File_iread_at(file, int(2 * next, MPI_OFFSET_KIND), in, 2, MPI_INTEGER, request, ierr)
    call MPI_Wait(request, status, ierr)
    call MPI_Get_count(status, MPI_INTEGER, count, ierr)
    if (count /= 2 .or. any(in /= [next, -next])) stop 2
    call MPI_File_create_errhandler(note_error, handler, ierr)
    call MPI_File_set_errhandler(file, handler, ierr)
    file_errors = 0
    call MPI_File_read(file, in, -1, MPI_INTEGER, status, ierr)
    if (file_errors /= 1 .or. ierr == MPI_SUCCESS) stop 3
    call MPI_File_close(file, ierr)
    if (file /= MPI_FILE_NULL) stop 4

    in = 0
    call MPI_Psend_init(out, 2, 1_MPI_COUNT_KIND, MPI_INTEGER, mod(rank + ranks - 1, ranks), 0, comm, MPI_INFO_NULL, send, ierr)
    call MPI_Precv_init(in, 1, 2_MPI_COUNT_KIND, MPI_INTEGER, next, 0, comm, MPI_INFO_NULL, request, ierr)
    call MPI_Start(send, ierr)
    call MPI_Start(request, ierr)
    call MPI_Pready_range(0, 1, send, ierr)
    call MPI_Wait(send, status, ierr)
    call MPI_Wait(request, status, ierr)
    if (any(in /= [next, -next])) stop 5

    frees = 0
    call MPI_Grequest_start(query, release, cancel, state, request, ierr)
    call MPI_Cancel(request, ierr)
    call MPI_Grequest_complete(request, ierr)
    call MPI_Wait(request, status, ierr)
    if (TAG_OF(status) /= 7 .or. frees /= 7) stop 6
    call MPI_Comm_free(comm, ierr)
    call MPI_Session_finalize(session, ierr)
  end subroutine
