tutti_mpi_program(workload workload.c)
tutti_mpi_program(known_work known_work.c)
tutti_mpi_program(start_up start_up.c)

add_executable(floors floors.cpp)
target_link_libraries(floors PRIVATE Tutti::support)
