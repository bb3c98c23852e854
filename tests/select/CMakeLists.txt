tutti_test(select Tutti::select Tutti::verify nlohmann_json::nlohmann_json)
add_dependencies(select_test tutti)
