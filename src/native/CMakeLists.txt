# No part of this links an MPI library: each finds the one that the program or its launcher uses.
add_subdirectory(driver)

# In C, so that it brings no C++ runtime into processes that carry their own.
add_library(tutti_exec MODULE preload/preload.c preload/exit_status.c)
target_link_libraries(tutti_exec PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(tutti_exec PROPERTIES TUTTI_PRELOADED ON)
add_dependencies(tutti_native tutti_exec)

file(GLOB backend_sources CONFIGURE_DEPENDS backend/*.cpp)
function(tutti_backend abi include_folders)
  add_library(tutti_${abi} MODULE ${backend_sources})
  target_include_directories(tutti_${abi} SYSTEM PRIVATE ${include_folders})
  target_compile_options(tutti_${abi} PRIVATE -fno-plt)
  target_compile_definitions(tutti_${abi} PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
  target_link_libraries(tutti_${abi} PRIVATE Tutti::select Tutti::report absl::strings ${CMAKE_DL_LIBS})
  target_link_options(tutti_${abi} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/backend/exports.map,--wrap=__cxa_atexit,--as-needed)
  add_dependencies(tutti_native tutti_${abi})
endfunction()

tutti_backend(mpich "${MPICH_INCLUDE_DIRS}")
if(OPENMPI_FOUND)
  tutti_backend(openmpi "${OPENMPI_INCLUDE_DIRS}")
endif()
