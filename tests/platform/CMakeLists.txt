tutti_test(platform Tutti::platform nlohmann_json::nlohmann_json)
add_dependencies(platform_test tutti)
