tutti_mpi_program(random_program random_program.c)
target_compile_options(random_program PRIVATE -g)

tutti_test(record Tutti::trace Tutti::platform Tutti::select nlohmann_json::nlohmann_json)
add_dependencies(record_test tutti tutti_rank tutti_rank_aliases random_program conformance scenarios)
