tutti_mpi_program(workload workload.c)
