tutti_test(sim Tutti::sim nlohmann_json::nlohmann_json)
add_dependencies(sim_test tutti)
