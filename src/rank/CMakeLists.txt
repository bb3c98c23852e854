find_package(Python3 REQUIRED COMPONENTS Interpreter)

# The entry points are written from mpi.h's prototypes and the bodies in calls/, and so is the table of what works.
file(GLOB calls CONFIGURE_DEPENDS calls/*.hpp)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/entry_points.cpp ${CMAKE_CURRENT_BINARY_DIR}/unsupported_calls.cpp)
list(TRANSFORM MPICH_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpich_includes)
add_custom_command(OUTPUT ${generated} ${CMAKE_CURRENT_BINARY_DIR}/mpi-support.md VERBATIM
  COMMAND ${CMAKE_C_COMPILER} -E -P ${mpich_includes} ${CMAKE_CURRENT_SOURCE_DIR}/mpich/prototypes.h -o prototypes.i
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/mpich/generate.py prototypes.i .
  DEPENDS ${calls} mpich/generate.py mpich/prototypes.h mpich/newer_names.txt mpich/mpi-support.md.in)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/unsupported_calls.cpp clock/interposed.cpp
  client/long_blocks.cpp  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tutti_rank SHARED ${sources} ${generated})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tutti_rank PROPERTIES OUTPUT_NAME tutti TUTTI_PRELOADED ON LINK_DEPENDS ${exports})
target_link_libraries(tutti_rank PRIVATE Tutti::protocol Tutti::mpich_header fmt::fmt-header-only)
# Without this, fmt would link the C++ locales in, which every rank would then have to set up.
target_compile_definitions(tutti_rank PRIVATE "FMT_STATIC_THOUSANDS_SEPARATOR=','")
set_target_properties(tutti_protocol PROPERTIES TUTTI_PRELOADED ON)  # it ends up in other programs too
target_compile_definitions(tutti_rank PRIVATE HAVE_VISIBILITY TUTTI_RANK_VERSION="${PROJECT_VERSION}")
target_compile_options(tutti_rank PRIVATE -ftls-model=initial-exec)
# The ranks are forked from this library's constructor: before any other has run, and with every symbol bound.
target_link_options(tutti_rank PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${exports},--gc-sections,-z,initfirst,-z,now,-z,noseparate-code)

# Empty libraries under the names that MPICH, Intel MPI and MVAPICH go by. Once they are preloaded, the loader does not
# look for the real ones, even where a program's RPATH points to them.
add_custom_target(tutti_rank_aliases)
set(one_segment ${CMAKE_CURRENT_SOURCE_DIR}/one_segment.ld)
file(CONFIGURE OUTPUT empty.c CONTENT "")
set(descriptors ${PROJECT_SOURCE_DIR}/src/abi/abi.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${descriptors})
file(READ ${descriptors} sonames)
string(REGEX MATCH "mpich_sonames = {[^}]*" sonames "${sonames}")
string(REGEX MATCHALL "lib[^\"]+" sonames "${sonames}")
foreach(soname IN LISTS sonames)
  string(MAKE_C_IDENTIFIER tutti_alias_${soname} target)
  add_library(${target} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${soname} TUTTI_PRELOADED ON
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  target_link_options(${target} PRIVATE -nostdlib LINKER:--no-as-needed,-z,noseparate-code,-z,norelro,--build-id=none,-T,${one_segment})
  target_link_libraries(${target} PRIVATE tutti_rank)
  add_dependencies(tutti_rank_aliases ${target})
endforeach()
