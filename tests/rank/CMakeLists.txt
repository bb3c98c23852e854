tutti_mpi_program(rank_scenarios scenarios.c)
target_link_libraries(rank_scenarios PRIVATE Threads::Threads)

find_program(MPICH_FORTRAN_COMPILER mpif90.mpich REQUIRED)
add_custom_command(OUTPUT fortran_callbacks DEPENDS callbacks.f90
  COMMAND ${MPICH_FORTRAN_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/callbacks.f90 -o fortran_callbacks)
add_custom_target(rank_fortran_program DEPENDS fortran_callbacks)

tutti_test(rank)
add_dependencies(rank_test tutti tutti_rank_aliases conformance rank_scenarios rank_fortran_program)
