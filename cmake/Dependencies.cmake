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

# Some builds of MPICH spell 64 bits as `long long`. That is the same ABI, but in C++ not the type of Tutti's counts.
find_file(MPICH_HEADER mpi.h PATHS ${MPICH_INCLUDE_DIRS} NO_DEFAULT_PATH REQUIRED)
file(READ ${MPICH_HEADER} header)
string(REGEX REPLACE "typedef long long (MPI_Count|MPI_Offset);" "typedef long \\1;" respelled "${header}")
if(NOT respelled STREQUAL header)
  file(CONFIGURE OUTPUT mpich/mpi.h CONTENT "@respelled@" @ONLY)
  list(PREPEND MPICH_INCLUDE_DIRS ${PROJECT_BINARY_DIR}/mpich)
endif()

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
