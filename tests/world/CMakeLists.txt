tutti_mpi_program(scenarios scenarios.c)
# It crashes and scribbles on purpose.
target_compile_options(scenarios PRIVATE -fno-sanitize=all)

tutti_test(world Tutti::trace Tutti::platform nlohmann_json::nlohmann_json)
add_dependencies(world_test tutti tutti_rank tutti_rank_aliases scenarios conjugate_gradient)

if(TARGET Tutti::openmpi)
  add_executable(scenarios_on_open_mpi scenarios.c)
  target_link_libraries(scenarios_on_open_mpi PRIVATE Tutti::openmpi)
  set_target_properties(scenarios_on_open_mpi PROPERTIES TUTTI_PRELOADED ON)
  add_dependencies(world_test scenarios_on_open_mpi)
endif()
