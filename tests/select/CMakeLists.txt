tutti_test(select Tutti::select Tutti::verify absl::strings nlohmann_json::nlohmann_json)
add_dependencies(select_test tutti)
