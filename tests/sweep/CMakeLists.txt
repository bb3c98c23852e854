tutti_test(sweep Tutti::calibrate nlohmann_json::nlohmann_json)
tutti_mpi_program(swept swept.c)
add_dependencies(sweep_test tutti tutti_rank tutti_rank_aliases swept)
