# No part of this links an MPI library: each finds the one that the program or its launcher uses.
add_subdirectory(driver)

# In C, so that it brings no C++ runtime into processes that carry their own.
foreach(preload tutti_exec tutti_exec_record)
  add_library(${preload} MODULE preload/preload.c preload/exit_status.c)
  target_link_libraries(${preload} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${preload} PROPERTIES TUTTI_PRELOADED ON)
  add_dependencies(tutti_native ${preload})
endforeach()
target_compile_definitions(tutti_exec_record PRIVATE TUTTI_RECORDS)

# What is compiled once for each MPI library's ABI.
function(tutti_abi_module name include_folders)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} SYSTEM PRIVATE ${include_folders})
  target_compile_options(${name} PRIVATE -fno-plt)
  target_compile_definitions(${name} PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
  target_link_libraries(${name} PRIVATE Tutti::select absl::strings ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/backend/exports.map,--wrap=__cxa_atexit,--as-needed)
  add_dependencies(tutti_native ${name})
endfunction()

# It calls no MPI function, so one serves all.
tutti_abi_module(tutti_short_list "" short_list/short_list.cpp backend/static_objects.cpp)
target_link_libraries(tutti_short_list PRIVATE Tutti::search)

file(GLOB backend_sources CONFIGURE_DEPENDS backend/*.cpp)
file(GLOB record_sources CONFIGURE_DEPENDS record/*.cpp)
# As sources, since their libraries would bring the simulator along.
add_library(tutti_call_sites OBJECT ../rank/client/site_finder.cpp ../rank/client/loaded_libraries.cpp
  ../world/call_sites.cpp)
target_link_libraries(tutti_call_sites PUBLIC Tutti::protocol PkgConfig::LIBDW)
set_target_properties(tutti_call_sites PROPERTIES UNITY_BUILD OFF)

function(tutti_backend abi include_folders)
  tutti_abi_module(tutti_${abi} "${include_folders}" ${backend_sources})
  target_link_libraries(tutti_${abi} PRIVATE Tutti::report Tutti::learn)
  tutti_abi_module(tutti_record_${abi} "${include_folders}" ${record_sources} backend/static_objects.cpp)
  target_link_libraries(tutti_record_${abi} PRIVATE Tutti::record_file tutti_call_sites)
endfunction()

tutti_backend(mpich "${MPICH_INCLUDE_DIRS}")
get_target_property(standard_includes tutti_standard_header INTERFACE_INCLUDE_DIRECTORIES)
tutti_backend(standard "${standard_includes}")
add_dependencies(tutti_standard tutti_standard_header)
add_dependencies(tutti_record_standard tutti_standard_header)
if(OPENMPI_FOUND)
  tutti_backend(openmpi "${OPENMPI_INCLUDE_DIRS}")
endif()
