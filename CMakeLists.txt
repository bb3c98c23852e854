cmake_minimum_required(VERSION 3.25)
project(Tutti VERSION 0.1.0 DESCRIPTION "Simulate, verify, explain and tune MPI collectives" LANGUAGES C CXX)

option(TUTTI_WERROR "Treat compiler warnings as errors" OFF)
option(TUTTI_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(TUTTI_PORTABLE "Build for other systems than this one, as the conda recipe does" OFF)
option(TUTTI_TESTS "Define the tests and benchmarks" ON)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Portability.cmake)

# A folder depends only on folders before it.
foreach(folder support collective plugin select verify platform sim search report reduction denoise protocol world diagnosis record trace rank calibrate learn native tune sweep cli)
  add_subdirectory(src/${folder})
endforeach()
add_subdirectory(examples)
add_subdirectory(bench)

include(cmake/Install.cmake)

if(TUTTI_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
