tutti_mpi_program(rank_scenarios scenarios.c)
target_link_libraries(rank_scenarios PRIVATE Threads::Threads)
tutti_mpi_program(file_scenarios file_scenarios.c)
tutti_mpi_program(session_scenarios session_scenarios.c)
target_link_libraries(session_scenarios PRIVATE Threads::Threads)
tutti_mpi_program(thread_scenarios thread_scenarios.c)
find_package(OpenMP REQUIRED COMPONENTS C)
target_link_libraries(thread_scenarios PRIVATE Threads::Threads OpenMP::OpenMP_C)
tutti_mpi_program(window_scenarios window_scenarios.c)
tutti_mpi_program(like_mpich like_mpich.c)

add_library(profiling_tool SHARED profiling_tool.c)
target_link_libraries(profiling_tool PRIVATE Tutti::mpich)
set_target_properties(profiling_tool PROPERTIES TUTTI_PRELOADED ON LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(profiled_scenarios scenarios.c)
target_link_libraries(profiled_scenarios PRIVATE profiling_tool Tutti::mpich m Threads::Threads)
set_target_properties(profiled_scenarios PROPERTIES TUTTI_PRELOADED ON)

find_program(MPICH_FORTRAN_COMPILER mpif90.mpich REQUIRED)
add_custom_command(OUTPUT fortran_callbacks DEPENDS callbacks.f90
  COMMAND ${MPICH_FORTRAN_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/callbacks.f90 -o fortran_callbacks)
add_custom_command(OUTPUT fortran_profiled DEPENDS profiled.f90 profiling_tool
  COMMAND ${MPICH_FORTRAN_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/profiled.f90 -Wl,--no-as-needed
          $<TARGET_FILE:profiling_tool> -Wl,-rpath,${CMAKE_CURRENT_BINARY_DIR} -o fortran_profiled)
add_custom_command(OUTPUT fortran_bindings DEPENDS bindings.F90 bindings.inc
  COMMAND ${MPICH_FORTRAN_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/bindings.F90 -o fortran_bindings)
add_custom_command(OUTPUT fortran_windows DEPENDS windows.F90 windows.inc
  COMMAND ${MPICH_FORTRAN_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/windows.F90 -o fortran_windows)
add_custom_command(OUTPUT fortran_spawning DEPENDS spawning.F90 spawning.inc
  COMMAND ${MPICH_FORTRAN_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/spawning.F90 -o fortran_spawning)
add_custom_target(rank_fortran_programs DEPENDS fortran_spawning
  fortran_bindings fortran_callbacks fortran_profiled fortran_windows)

tutti_test(rank)
foreach(name attributes datatype error region type_sequence)
  target_sources(rank_test PRIVATE ${PROJECT_SOURCE_DIR}/src/rank/objects/${name}.cpp)
endforeach()
target_sources(rank_test PRIVATE ${PROJECT_SOURCE_DIR}/src/rank/fold/folded_memory.cpp)
target_compile_definitions(rank_test PRIVATE MPICH_LIBRARY="${MPICH_LIBRARY}")
add_dependencies(rank_test tutti tutti_rank_aliases conformance rank_scenarios like_mpich profiled_scenarios
  rank_fortran_programs file_scenarios window_scenarios session_scenarios thread_scenarios)
