from mpi4py import MPI

start = MPI.Wtime()
while MPI.COMM_WORLD.rank == 1 and MPI.Wtime() < start + 1e-4:
    pass
MPI.COMM_WORLD.Barrier()  # barrier
