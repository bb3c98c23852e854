tutti_test(verify Tutti::verify absl::flat_hash_map nlohmann_json::nlohmann_json rapidcheck)
add_dependencies(verify_test tutti)
