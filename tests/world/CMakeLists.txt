tutti_mpi_program(scenarios scenarios.c)
# It crashes and scribbles on purpose.
target_compile_options(scenarios PRIVATE -fno-sanitize=all)

tutti_mpi_program(spawn_scenarios spawn_scenarios.c)
tutti_mpi_program(pitfalls pitfalls.c)
target_link_libraries(pitfalls PRIVATE Threads::Threads)

find_program(MPICH_FORTRAN_COMPILER mpif90.mpich REQUIRED)
add_custom_command(OUTPUT stuck DEPENDS stuck.f90
  COMMAND ${MPICH_FORTRAN_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/stuck.f90 -o stuck)
add_custom_target(world_fortran_programs DEPENDS stuck)

tutti_test(world Tutti::trace Tutti::platform nlohmann_json::nlohmann_json)
add_dependencies(world_test tutti tutti_rank tutti_rank_aliases scenarios spawn_scenarios pitfalls world_fortran_programs conjugate_gradient)
