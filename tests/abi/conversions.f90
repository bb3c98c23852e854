! Each way in which an argument differs between Fortran and C. Stops with the number of the check that fails.
program conversions
  use mpi
  implicit none
  integer :: rank, size, ierr, length, info, which, done, count, pair, bytes, graph, sources, targets
  integer :: requests(2), indices(2), status(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, 2), parts(2), numbers(3)
  integer, volatile :: got, sum
  integer, allocatable :: ones(:), offsets(:), types(:), sent(:), received(:)
  integer(MPI_ADDRESS_KIND) :: addresses(2)
  character(MPI_MAX_OBJECT_NAME) :: name
  character(8) :: value
  logical :: found
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, size, ierr)

  call MPI_Type_get_name(MPI_DOUBLE_PRECISION, name, length, ierr)
  if (name /= 'MPI_DOUBLE_PRECISION' .or. length /= 20) stop 1
  call MPI_Info_create(info, ierr)
  call MPI_Info_set(info, ' key ', ' ab  ', ierr)
  value = 'before'
  call MPI_Info_get(info, 'other', 8, value, found, ierr)
  if (found .or. value /= 'before') stop 2
  call MPI_Info_get(info, 'key', 8, value, found, ierr)
  if (.not. found .or. value /= 'ab') stop 3
  call MPI_Info_free(info, ierr)
  if (info /= MPI_INFO_NULL) stop 4

  requests(1) = MPI_REQUEST_NULL
  call MPI_Irecv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, requests(2), ierr)
  call MPI_Send(7, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, ierr)
  call MPI_Waitany(2, requests, which, status, ierr)
  call MPI_Get_count(status, MPI_INTEGER, count, ierr)
  if (which /= 2 .or. got /= 7 .or. status(MPI_TAG) /= 5 .or. count /= 1) stop 5
  call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE, ierr)
  if (which /= MPI_UNDEFINED .or. any(requests /= MPI_REQUEST_NULL)) stop 6
  call MPI_Irecv(got, 1, MPI_INTEGER, 0, 6, MPI_COMM_SELF, requests(2), ierr)
  call MPI_Send(8, 1, MPI_INTEGER, 0, 6, MPI_COMM_SELF, ierr)
  call MPI_Waitsome(2, requests, done, indices, statuses, ierr)
  if (done /= 1 .or. indices(1) /= 2 .or. statuses(MPI_TAG, 1) /= 6) stop 7

  sum = rank
  call MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
  if (sum /= size * (size - 1) / 2) stop 8
  call MPI_Get_address(got, addresses(1), ierr)
  call MPI_Get_address(sum, addresses(2), ierr)
  call MPI_Type_create_struct(2, [1, 1], addresses, [MPI_INTEGER, MPI_INTEGER4], pair, ierr)
  call MPI_Type_commit(pair, ierr)
  got = rank
  call MPI_Bcast(MPI_BOTTOM, 1, pair, size - 1, MPI_COMM_WORLD, ierr)
  if (got /= size - 1) stop 9
  call MPI_Type_get_contents(pair, 3, 2, 2, numbers, addresses, parts, ierr)
  if (any(parts /= [MPI_INTEGER, MPI_INTEGER4])) stop 10

  ones = [(1, which = 1, size)]
  offsets = [(4 * which, which = 0, size - 1)]
  types = ones * MPI_INTEGER
  sent = ones * rank
  received = ones
  call MPI_Alltoallw(sent, ones, offsets, types, received, ones, offsets, types, MPI_COMM_WORLD, ierr)
  if (any(received /= offsets / 4)) stop 11

  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [rank], MPI_UNWEIGHTED, 1, [rank], MPI_UNWEIGHTED, &
                                      MPI_INFO_NULL, .false., graph, ierr)
  call MPI_Dist_graph_neighbors_count(graph, sources, targets, found, ierr)
  if (found .or. sources /= 1) stop 12
  call MPI_Sizeof(addresses, bytes, ierr)
  if (bytes /= 8 .or. MPI_Wtime() < 0) stop 13
  call MPI_Finalize(ierr)
  if (rank == 0) print '(a)', 'passed'
end program
