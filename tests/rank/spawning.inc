! The body of spawning.F90's test, for a binding that has declared children and infos.
  character(len=400) :: self, commands(2)
  character(len=12) :: words(3), table(2, 3)
  character(len=MPI_MAX_PORT_NAME) :: port, found
  integer :: rank, codes(3), ierror

  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  infos = MPI_INFO_NULL
  commands = self
  words = [character(len=12) :: 'one', 'two words', ' ']
  table(1, :) = [character(len=12) :: 'only', ' ', ' ']
  table(2, :) = words

  codes = -1
  call MPI_Comm_spawn(self, words, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, codes, ierror)
  if (any(codes /= [MPI_SUCCESS, MPI_SUCCESS, -1])) error stop 'codes'
  call expect([character(len=14) :: '02two words', '02two words'])
  call MPI_Comm_spawn(self, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE, ierror)
  call expect([character(len=14) :: '00'])
  call MPI_Comm_spawn_multiple(2, commands, table, [1, 2], infos, 0, MPI_COMM_WORLD, children, codes, ierror)
  call expect([character(len=14) :: '01only', '12two words', '12two words'])
  call MPI_Comm_spawn_multiple(2, commands, MPI_ARGVS_NULL, [1, 1], infos, 0, MPI_COMM_WORLD, children, &
                               MPI_ERRCODES_IGNORE, ierror)
  call expect([character(len=14) :: '00', '10'])

  if (rank == 0) then
    call MPI_Open_port(MPI_INFO_NULL, port, ierror)
    call MPI_Publish_name('service ', MPI_INFO_NULL, port, ierror)
  end if
  call MPI_Barrier(MPI_COMM_WORLD, ierror)
  if (rank == 0) then
    call MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, children, ierror)
    call MPI_Unpublish_name('service', MPI_INFO_NULL, port, ierror)
    call MPI_Close_port(port, ierror)
  else if (rank == 1) then
    call MPI_Lookup_name('service', MPI_INFO_NULL, found, ierror)
    call MPI_Comm_connect(found, MPI_INFO_NULL, 0, MPI_COMM_SELF, children, ierror)
  end if
  if (rank < 2) call MPI_Comm_disconnect(children, ierror)

contains

  subroutine expect(reports)
    character(len=14) :: reports(:), report
    integer :: child
    do child = 1, merge(size(reports), 0, rank == 0)
      call MPI_Recv(report, 14, MPI_CHARACTER, child - 1, 0, children, MPI_STATUS_IGNORE, ierror)
      if (report /= reports(child)) error stop 'a child reported ' // report
    end do
    call MPI_Comm_disconnect(children, ierror)
  end subroutine
