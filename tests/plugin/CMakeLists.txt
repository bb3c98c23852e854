tutti_test(plugin nlohmann_json::nlohmann_json)
add_dependencies(plugin_test tutti tutti_rank tutti_rank_aliases conjugate_gradient)
target_compile_definitions(plugin_test PRIVATE TUTTI_CMAKE="${CMAKE_COMMAND}" TUTTI_SANITIZED=$<BOOL:${TUTTI_SANITIZE}>)

# Made with the build tree's own `tutti plugin`.
add_custom_command(OUTPUT faulty.so DEPENDS tutti tutti_plugin faulty/faulty.cpp VERBATIM
  COMMAND ${CMAKE_COMMAND} -E env "CXXFLAGS=-O0 -g0"
          $<TARGET_FILE:tutti> plugin ${CMAKE_CURRENT_SOURCE_DIR}/faulty/faulty.cpp -o faulty.so)
add_custom_target(faulty_plugin DEPENDS faulty.so)
add_library(older_plugin MODULE faulty/older.c)
set_target_properties(older_plugin PROPERTIES TUTTI_PRELOADED ON LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(plugin_test faulty_plugin older_plugin)
