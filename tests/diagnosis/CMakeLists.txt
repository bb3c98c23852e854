# Unoptimised, so that every call keeps its frame and its line.
tutti_mpi_program(planted planted.c)
target_compile_options(planted PRIVATE -O0 -g)
tutti_mpi_program(planted_without_lines planted.c)
target_compile_options(planted_without_lines PRIVATE -O0 -g0)

find_program(MPICH_FORTRAN_COMPILER mpif90.mpich REQUIRED)
add_custom_command(OUTPUT late_in_fortran DEPENDS late.f90
  COMMAND ${MPICH_FORTRAN_COMPILER} -g ${CMAKE_CURRENT_SOURCE_DIR}/late.f90 -o late_in_fortran)
add_custom_target(diagnosis_fortran_program DEPENDS late_in_fortran)

tutti_test(diagnosis Tutti::diagnosis nlohmann_json::nlohmann_json)
add_dependencies(diagnosis_test tutti tutti_rank_aliases planted planted_without_lines diagnosis_fortran_program
  profiling_tool)
