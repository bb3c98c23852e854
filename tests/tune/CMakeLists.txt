tutti_test(tune Tutti::tune nlohmann_json::nlohmann_json)
add_dependencies(tune_test tutti)
