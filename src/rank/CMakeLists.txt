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

set(python ${PYTHON_WITH_PYCPARSER} -B)
set(preprocess ${CMAKE_C_COMPILER} -E -P "-D__attribute__(x)=" -D__extension__= -DTUTTI_FUNCTIONS_WITH_BODIES_ONLY)
set(substitutes_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mpi)
file(CONFIGURE OUTPUT empty.c CONTENT "")
add_custom_target(tutti_rank ALL)
add_custom_target(tutti_rank_aliases)
add_dependencies(tutti_rank_aliases tutti_rank)

# The code has three parts, each compiled once:
#   runtime  what makes a process a rank
#   objects  MPI's objects
#   calls    for each ABI, the entry points
# Where the ABI is known as a program starts, one library with all three is preloaded. Elsewhere the runtime is
# preloaded alone, and the other two are a library of the same name in the folder of substitutes.
function(tutti_rank_part name)
  add_library(${name} OBJECT ${ARGN})
  set_target_properties(${name} PROPERTIES TUTTI_PRELOADED ON
    CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(${name} PRIVATE Tutti::protocol fmt::fmt-header-only)
  # Without a fixed separator fmt would link the C++ locales in, which every rank would then have to set up.
  target_compile_definitions(${name} PRIVATE HAVE_VISIBILITY TUTTI_RANK_VERSION="${PROJECT_VERSION}"
    "FMT_STATIC_THOUSANDS_SEPARATOR=','")
  target_compile_options(${name} PRIVATE -ftls-model=initial-exec -fno-semantic-interposition)
endfunction()

# tutti_rank_link(TARGET FILE_NAME EXPORTS sources...)
function(tutti_rank_link target file_name exports)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name} TUTTI_PRELOADED ON LINK_DEPENDS ${exports}
    LINKER_LANGUAGE CXX BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN UNITY_BUILD OFF)
  target_link_libraries(${target} PRIVATE Tutti::protocol)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--version-script=${exports},--gc-sections,-Bsymbolic-functions,-z,now,-z,noseparate-code)
  add_dependencies(tutti_rank ${target})
endfunction()

# Alone, the runtime also exports its part of namespace tutti.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS exports.map)
file(READ exports.map exports)
string(REPLACE "global:"
  "global: _ZN5tutti*; _ZNK5tutti*; _ZZN5tutti*; _ZGV*5tutti*; _ZT?N5tutti*; dlopen; mpi_fortran_*;"
  exports "${exports}")
set(runtime_exports ${CMAKE_CURRENT_BINARY_DIR}/runtime_exports.map)
file(CONFIGURE OUTPUT ${runtime_exports} CONTENT "${exports}")

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS client/*.cpp clock/*.cpp compute/*.cpp fold/*.cpp annotations/*.cpp
  threads/*.cpp)
set_source_files_properties(clock/interposed.cpp threads/interposed.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
tutti_rank_part(tutti_rank_runtime ${runtime_sources})
target_include_directories(tutti_rank_runtime PRIVATE annotations/include)
file(GLOB_RECURSE object_sources CONFIGURE_DEPENDS objects/*.cpp)
tutti_rank_part(tutti_rank_objects ${object_sources})
file(GLOB_RECURSE call_sources CONFIGURE_DEPENDS calls/*.cpp)

# Fortran's sentinels are here too, so that a module which is opened late shares them with Tutti's bindings.
tutti_rank_link(tutti_runtime tutti_runtime ${runtime_exports} $<TARGET_OBJECTS:tutti_rank_runtime>
  loading/late_loading.cpp loading/unwinder.c abi/openmpi/sentinels.c)
set_source_files_properties(loading/late_loading.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=all;-fvisibility=default")
# The ranks are forked from this library's constructor: before any other has run, and with every symbol bound.
target_link_options(tutti_runtime PRIVATE LINKER:-z,initfirst)
set(late_exports ${CMAKE_CURRENT_BINARY_DIR}/late_exports.map)
add_custom_command(OUTPUT ${late_exports} DEPENDS tutti_runtime exports.map loading/share_variables.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DRUNTIME=$<TARGET_FILE:tutti_runtime> -DEXPORTS=${here}/exports.map
          -DOUTPUT=${late_exports} -P ${here}/loading/share_variables.cmake)
add_custom_target(tutti_rank_late_exports DEPENDS ${late_exports})

# The allocator of --fold-memory, and what `tutti cc` links programs to.
add_library(tutti_fold SHARED fold/allocator.c)
target_link_libraries(tutti_fold PRIVATE ${CMAKE_DL_LIBS})
add_library(tutti_annotations SHARED annotations/fortran.c annotations/on_real_mpi.c annotations/shared_call.c)
target_include_directories(tutti_annotations PRIVATE annotations/include)
target_link_libraries(tutti_annotations PRIVATE Threads::Threads)
target_compile_options(tutti_annotations PRIVATE -Wno-unused-parameter)
foreach(library tutti_fold tutti_annotations)
  set_target_properties(${library} PROPERTIES TUTTI_PRELOADED ON)
  target_compile_options(${library} PRIVATE -fno-sanitize=all)
  add_dependencies(tutti_rank ${library})
endforeach()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/tutti)
file(CREATE_LINK ${here}/annotations/include ${PROJECT_BINARY_DIR}/include/tutti/annotations SYMBOLIC)

# tutti_rank_header(ABI)
# The target tutti_ABI_header, which has the mpi.h that abi/header.py writes.
function(tutti_rank_header abi)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  file(MAKE_DIRECTORY ${output}/include)
  list(TRANSFORM MPICH_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${output}/include/mpi.h ${output}/handles.c VERBATIM
    COMMAND ${preprocess} ${includes} ${here}/abi/mpich/prototypes.h -o ${output}/mpich.i
    COMMAND ${python} ${here}/abi/header.py ${here}/abi/${abi} ${output}/mpich.i ${output}
    DEPENDS abi/header.py abi/constants.txt abi/handles.txt abi/${abi}/types.h abi/mpich/prototypes.h)
  add_library(tutti_${abi}_header INTERFACE ${output}/include/mpi.h)
  target_include_directories(tutti_${abi}_header INTERFACE ${output}/include)
endfunction()

# tutti_rank_library(ABI HEADER [C sources...])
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
    COMMAND ${preprocess} ${includes} ${folder}/prototypes.h -o ${output}/prototypes.i
    COMMAND ${python} ${here}/abi/generate.py ${folder} ${output}/prototypes.i ${output}
    DEPENDS ${inputs} ${ARGN} ${folder}/prototypes.h abi/generate.py abi/mpi-support.md.in)

  # The functions named MPI_. This library is needed by the next one rather than preloaded, so the loader searches it
  # after those that the program is linked to, and a profiling tool among them sees the calls first.
  set(forwarders tutti_${abi}_forwarders)
  add_library(${forwarders} SHARED ${output}/forwarders.c ${ARGN})
  set_target_properties(${forwarders} PROPERTIES TUTTI_PRELOADED ON LINK_DEPENDS ${here}/abi/forwarders.map)
  target_include_directories(${forwarders} PRIVATE ${folder})
  target_link_libraries(${forwarders} PRIVATE ${header})
  # Optimised in every build, so that each is a jump and leaves no frame.
  target_compile_options(${forwarders} PRIVATE -O2 -fno-plt -fno-sanitize=all -Wno-unused-parameter)
  target_link_options(${forwarders} PRIVATE -nostdlib
    LINKER:--version-script=${here}/abi/forwarders.map,-z,now,-z,noseparate-code,-z,norelro)

  set(calls tutti_rank_calls_${abi})
  file(GLOB own_sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  tutti_rank_part(${calls} ${call_sources} ${own_sources} ${output}/entry_points.cpp)
  target_include_directories(${calls} PRIVATE ${folder})
  target_link_libraries(${calls} PRIVATE ${header})
  add_dependencies(${calls} ${forwarders})  # which has run the generator

  string(REGEX MATCH "Abi ${abi}{[^}]*simulated_library = \"lib([^.]+)" _ "${descriptors}")
  set(parts $<TARGET_OBJECTS:tutti_rank_objects> $<TARGET_OBJECTS:${calls}>)
  set(whole tutti_rank_${abi})
  tutti_rank_link(${whole} ${CMAKE_MATCH_1} ${here}/exports.map $<TARGET_OBJECTS:tutti_rank_runtime> ${parts})
  target_link_options(${whole} PRIVATE LINKER:-z,initfirst)
  set(late tutti_rank_late_${abi})
  tutti_rank_link(${late} ${CMAKE_MATCH_1} ${late_exports} ${parts} loading/unwinder.c)
  add_dependencies(${late} tutti_rank_late_exports)
  set_target_properties(${late} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${substitutes_folder} INSTALL_RPATH $ORIGIN/..)
  target_link_libraries(${late} PRIVATE tutti_runtime)
  foreach(library ${whole} ${late})
    target_link_libraries(${library} PRIVATE -Wl,--push-state,--no-as-needed ${forwarders} -Wl,--pop-state)
  endforeach()

  # Empty libraries under the names that the real ones go by. Once they are loaded, the loader does not look for the
  # real ones, even where a program's RPATH points to them.
  string(REGEX MATCH "${abi}_sonames = {[^}]*" sonames "${descriptors}")
  string(REGEX MATCHALL "lib[^\"]+" sonames "${sonames}")
  foreach(soname IN LISTS sonames)
    string(MAKE_C_IDENTIFIER tutti_alias_${soname} alias)
    tutti_rank_substitute(${alias} ${soname} ${abi} ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
    target_link_options(${alias} PRIVATE -nostdlib LINKER:-z,norelro,--build-id=none,-T,${here}/one_segment.ld)
  endforeach()
endfunction()

# tutti_rank_substitute(TARGET SONAME ABI sources...)
function(tutti_rank_substitute target soname abi)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${soname} TUTTI_PRELOADED ON
    LIBRARY_OUTPUT_DIRECTORY ${substitutes_folder} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  target_link_options(${target} PRIVATE LINKER:--no-as-needed,-z,noseparate-code)
  target_link_libraries(${target} PRIVATE tutti_rank_late_${abi})
  add_dependencies(tutti_rank_aliases ${target})
endfunction()

tutti_rank_library(mpich Tutti::mpich_header)

tutti_rank_header(standard)
tutti_rank_library(standard tutti_standard_header ${CMAKE_CURRENT_BINARY_DIR}/standard/handles.c)

tutti_rank_header(openmpi)
set(output ${CMAKE_CURRENT_BINARY_DIR}/openmpi)
tutti_rank_library(openmpi tutti_openmpi_header ${output}/handles.c abi/openmpi/predefined.c abi/openmpi/sentinels.c)

add_custom_command(OUTPUT ${output}/fortran.c DEPENDS abi/openmpi/fortran/bindings.py ${output}/include/mpi.h VERBATIM
  COMMAND ${python} ${here}/abi/openmpi/fortran/bindings.py ${output}/include/mpi.h ${output}/fortran.c)
tutti_rank_substitute(tutti_openmpi_fortran libmpi_mpifh.so.40 openmpi ${output}/fortran.c)
target_include_directories(tutti_openmpi_fortran PRIVATE abi/openmpi)
target_link_libraries(tutti_openmpi_fortran PRIVATE tutti_openmpi_header)
target_compile_options(tutti_openmpi_fortran PRIVATE -O1 -Wno-unused-parameter)
