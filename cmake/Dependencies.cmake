find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(absl REQUIRED)
find_package(Threads REQUIRED)

# FindMPI knows one implementation at a time, and Tutti builds against two.
find_package(PkgConfig REQUIRED)
pkg_check_modules(MPICH REQUIRED mpich)
pkg_check_modules(OPENMPI ompi-c)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)

# Tutti::mpich_header is mpi.h alone. Tutti::mpich and Tutti::openmpi add the real library.
add_library(Tutti::mpich_header INTERFACE IMPORTED GLOBAL)
target_include_directories(Tutti::mpich_header INTERFACE ${MPICH_INCLUDE_DIRS})
target_compile_definitions(Tutti::mpich_header INTERFACE MPICH_SKIP_MPICXX)

find_library(MPICH_LIBRARY NAMES mpich mpi HINTS ${MPICH_LIBRARY_DIRS} REQUIRED)
add_library(Tutti::mpich INTERFACE IMPORTED GLOBAL)
target_link_libraries(Tutti::mpich INTERFACE Tutti::mpich_header ${MPICH_LIBRARY})

if(OPENMPI_FOUND)
  add_library(Tutti::openmpi INTERFACE IMPORTED GLOBAL)
  target_include_directories(Tutti::openmpi INTERFACE ${OPENMPI_INCLUDE_DIRS})
  target_compile_definitions(Tutti::openmpi INTERFACE OMPI_SKIP_MPICXX)
  target_link_libraries(Tutti::openmpi INTERFACE ${OPENMPI_LINK_LIBRARIES})
endif()
