# Plain C, so that any MPI can build it too: mpicc *.c -o conformance
file(GLOB sources CONFIGURE_DEPENDS *.c)
tutti_mpi_program(conformance ${sources})
# GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too short.
target_compile_options(conformance PRIVATE -O1 -Wno-stringop-overflow)
add_dependencies(tests conformance)
