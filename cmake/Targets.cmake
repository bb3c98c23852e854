# Settings common to every target, and the functions that define them.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The build tree has the layout of an installation, so the program finds its libraries the same way in both.
set(TUTTI_PRIVATE_LIBDIR lib/tutti)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TUTTI_PRIVATE_LIBDIR})

add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers $<$<BOOL:${TUTTI_WERROR}>:-Werror>)
# GCC 12 raises these in error: the first in unity builds, the second inside std::string.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage;-Wno-restrict>")

# For the folders that every message passes through. In a unity build GCC would stop inlining halfway.
set(TUTTI_HOT_OPTIONS "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=inline-unit-growth=200>")

if(TUTTI_SANITIZE)
  # The address sanitizer must be first in a process, which a library loaded into other people's programs is not.
  set(sanitizers "$<IF:$<BOOL:$<TARGET_PROPERTY:TUTTI_PRELOADED>>,undefined,address$<COMMA>undefined>")
  add_compile_options(-fsanitize=${sanitizers} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${sanitizers})
endif()

# tutti_library(NAME [PUBLIC libraries...] [PRIVATE libraries...])
# Makes the static library Tutti::NAME from every source file in or below the current folder.
function(tutti_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(tutti_${name} STATIC ${sources})
  add_library(Tutti::${name} ALIAS tutti_${name})
  set_target_properties(tutti_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(tutti_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
  target_compile_features(tutti_${name} PUBLIC cxx_std_20)
  if(ARGN)
    target_link_libraries(tutti_${name} ${ARGN})
  endif()
endfunction()

# tutti_embed(TARGET FUNCTION files...)
# Compiles text files into TARGET, as `std::span<const EmbeddedFile> tutti::FUNCTION()`.
function(tutti_embed target function)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  add_custom_command(OUTPUT ${source} DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${source} -DFUNCTION=${function} -DFOLDER=${folder} "-DFILES=${ARGN}"
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# tutti_mpi_program(NAME sources...)
# An ordinary MPI program, linked to the real MPICH as a user's would be.
function(tutti_mpi_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE Tutti::mpich m)
  set_target_properties(${name} PROPERTIES TUTTI_PRELOADED ON)
endfunction()
