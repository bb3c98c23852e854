! Passes a token round all ranks, through the mpif.h binding.
!
!   mpif90.mpich token_ring.f -o token_ring
!   tutti run -np 16 ./token_ring
      program token_ring
      implicit none
      include 'mpif.h'
      integer rank, ranks, token, ierr, status(MPI_STATUS_SIZE)
      double precision start

      call MPI_Init(ierr)
      call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
      call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
      start = MPI_Wtime()
      token = 0
      if (rank .gt. 0) call MPI_Recv(token, 1, MPI_INTEGER, rank - 1,
     &    0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
      token = token + 1
      call MPI_Send(token, 1, MPI_INTEGER, mod(rank + 1, ranks), 0,
     &    MPI_COMM_WORLD, ierr)
      if (rank .eq. 0) then
        call MPI_Recv(token, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0,
     &      MPI_COMM_WORLD, status, ierr)
        print '(A,I0,A,I0,A,F0.2,A)', 'the token made ', token,
     &      ' hops, the last from rank ', status(MPI_SOURCE), ', in ',
     &      (MPI_Wtime() - start) * 1d6, ' us'
      end if
      call MPI_Finalize(ierr)
      end
