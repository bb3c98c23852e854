tutti_test(native Tutti::calibrate Tutti::report)
add_dependencies(native_test tutti conjugate_gradient)

foreach(abi mpich openmpi)
  if(TARGET Tutti::${abi})
    foreach(program against_library scenarios transcript)
      add_executable(${program}_${abi} ${program}.c small_cluster.c)
      target_link_libraries(${program}_${abi} PRIVATE Tutti::${abi} Threads::Threads ${CMAKE_DL_LIBS})
      set_target_properties(${program}_${abi} PROPERTIES TUTTI_PRELOADED ON ENABLE_EXPORTS ON)
      add_dependencies(native_test ${program}_${abi})
    endforeach()
    add_executable(random_program_${abi} ../record/random_program.c)
    target_link_libraries(random_program_${abi} PRIVATE Tutti::${abi})
    set_target_properties(random_program_${abi} PROPERTIES TUTTI_PRELOADED ON)
    add_dependencies(native_test random_program_${abi} random_program_mpich tutti_rank tutti_rank_aliases)
    add_library(counting_tool_${abi} SHARED counting_tool.c)
    target_link_libraries(counting_tool_${abi} PRIVATE Tutti::${abi})
    add_executable(with_tool_${abi} scenarios.c small_cluster.c)
    target_link_libraries(with_tool_${abi} PRIVATE counting_tool_${abi} Tutti::${abi} ${CMAKE_DL_LIBS})
    set_target_properties(counting_tool_${abi} with_tool_${abi} PROPERTIES
      TUTTI_PRELOADED ON ENABLE_EXPORTS ON LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_dependencies(native_test with_tool_${abi})
  endif()
endforeach()

add_library(mock_gpu_runtime MODULE mock_gpu_runtime.c)
set_target_properties(mock_gpu_runtime PROPERTIES
  TUTTI_PRELOADED ON OUTPUT_NAME amdhip64 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(native_test mock_gpu_runtime)

add_library(rigged_clock MODULE rigged_clock.c)
target_link_libraries(rigged_clock PRIVATE ${CMAKE_DL_LIBS})
add_library(serial_stubs SHARED serial_stubs.c)
add_executable(serial_program serial_program.c)
target_link_libraries(serial_program PRIVATE serial_stubs)
set_target_properties(rigged_clock serial_stubs serial_program PROPERTIES
  TUTTI_PRELOADED ON LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(native_test rigged_clock serial_program)

add_executable(static_wrapper static_wrapper.c)
set_target_properties(static_wrapper PROPERTIES TUTTI_PRELOADED ON)
target_link_options(static_wrapper PRIVATE -static)
add_dependencies(native_test static_wrapper)

if(TARGET Tutti::openmpi)
  file(GLOB conformance_sources CONFIGURE_DEPENDS ../conformance/*.c)
  add_executable(conformance_openmpi ${conformance_sources})
  target_link_libraries(conformance_openmpi PRIVATE Tutti::openmpi m)
  set_target_properties(conformance_openmpi PROPERTIES TUTTI_PRELOADED ON)
  add_dependencies(tests conformance_openmpi)
endif()

if(TUTTI_SANITIZE)
  # The backends hold sanitized code, whose runtime must be first in the programs that load them.
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
    OUTPUT_VARIABLE address_sanitizer OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
target_compile_definitions(native_test PRIVATE TUTTI_SANITIZER_RUNTIME="${address_sanitizer}")
