function(has_pycparser result python)
  execute_process(COMMAND ${python} -c "import pycparser" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(PYTHON_WITH_PYCPARSER python3 VALIDATOR has_pycparser REQUIRED)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(descriptors_file ${PROJECT_SOURCE_DIR}/src/abi/abi.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${descriptors_file})
file(READ ${descriptors_file} descriptors)

file(GLOB_RECURSE shared_sources CONFIGURE_DEPENDS calls/*.cpp client/*.cpp clock/*.cpp compute/*.cpp objects/*.cpp)
set_source_files_properties(clock/interposed.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
file(CONFIGURE OUTPUT empty.c CONTENT "")
add_custom_target(tutti_rank)
add_custom_target(tutti_rank_aliases)

# tutti_rank_library(ABI HEADER)
# The MPI library for abi/ABI/ and the descriptor of that name in src/abi/abi.hpp. The target HEADER has its mpi.h.
function(tutti_rank_library abi header)
  set(folder ${here}/abi/${abi})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  file(MAKE_DIRECTORY ${output})

  # The entry points are written from mpi.h's prototypes and the bodies in calls/, and so is the table of what works.
  file(GLOB inputs CONFIGURE_DEPENDS calls/*.hpp ${folder}/calls/*.hpp ${folder}/*.txt)
  get_target_property(includes ${header} INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM includes PREPEND -I)
  add_custom_command(OUTPUT ${output}/entry_points.cpp ${output}/forwarders.c ${output}/mpi-support.md VERBATIM
    COMMAND ${CMAKE_C_COMPILER} -E -P "-D__attribute__(x)=" -D__extension__= ${includes} ${folder}/prototypes.h
            -o ${output}/prototypes.i
    COMMAND ${PYTHON_WITH_PYCPARSER} ${here}/abi/generate.py ${folder} ${output}/prototypes.i ${output}
    DEPENDS ${inputs} ${folder}/prototypes.h abi/generate.py abi/mpi-support.md.in)

  # The functions named MPI_. This library is needed by the next one rather than preloaded, so the loader searches it
  # after those that the program is linked to, and a profiling tool among them sees the calls first.
  set(forwarders tutti_${abi}_forwarders)
  add_library(${forwarders} SHARED ${output}/forwarders.c)
  set_target_properties(${forwarders} PROPERTIES TUTTI_PRELOADED ON LINK_DEPENDS ${here}/abi/forwarders.map)
  target_include_directories(${forwarders} PRIVATE ${folder})
  target_link_libraries(${forwarders} PRIVATE ${header})
  # Optimised in every build, so that each is a jump and leaves no frame.
  target_compile_options(${forwarders} PRIVATE -O2 -fno-plt -fno-sanitize=all -Wno-unused-parameter)
  target_link_options(${forwarders} PRIVATE -nostdlib
    LINKER:--version-script=${here}/abi/forwarders.map,-z,now,-z,noseparate-code,-z,norelro)

  set(library tutti_rank_${abi})
  string(REGEX MATCH "Abi ${abi}{[^}]*simulated_library = \"lib([^.]+)" _ "${descriptors}")
  file(GLOB own_sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${library} SHARED ${shared_sources} ${own_sources} ${output}/entry_points.cpp)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME ${CMAKE_MATCH_1} TUTTI_PRELOADED ON
    LINK_DEPENDS ${here}/exports.map BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  add_dependencies(tutti_rank ${library})
  target_include_directories(${library} PRIVATE ${folder})
  target_link_libraries(${library} PRIVATE Tutti::protocol ${header} fmt::fmt-header-only
    -Wl,--push-state,--no-as-needed ${forwarders} -Wl,--pop-state)
  # Without a fixed separator fmt would link the C++ locales in, which every rank would then have to set up.
  target_compile_definitions(${library} PRIVATE HAVE_VISIBILITY TUTTI_RANK_VERSION="${PROJECT_VERSION}"
    "FMT_STATIC_THOUSANDS_SEPARATOR=','")
  target_compile_options(${library} PRIVATE -ftls-model=initial-exec)
  # The ranks are forked from this library's constructor: before any other has run, and with every symbol bound.
  target_link_options(${library} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--version-script=${here}/exports.map,--gc-sections,-z,initfirst,-z,now,-z,noseparate-code)

  # Empty libraries under the names that the real ones go by. Once they are preloaded, the loader does not look for the
  # real ones, even where a program's RPATH points to them.
  string(REGEX MATCH "${abi}_sonames = {[^}]*" sonames "${descriptors}")
  string(REGEX MATCHALL "lib[^\"]+" sonames "${sonames}")
  foreach(soname IN LISTS sonames)
    string(MAKE_C_IDENTIFIER tutti_alias_${soname} alias)
    add_library(${alias} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
    set_target_properties(${alias} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${soname} TUTTI_PRELOADED ON
      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
    target_link_options(${alias} PRIVATE -nostdlib
      LINKER:--no-as-needed,-z,noseparate-code,-z,norelro,--build-id=none,-T,${here}/one_segment.ld)
    target_link_libraries(${alias} PRIVATE ${library})
    add_dependencies(tutti_rank_aliases ${alias})
  endforeach()
endfunction()

tutti_rank_library(mpich Tutti::mpich_header)
