tutti_library(trace PUBLIC Tutti::world Tutti::report PRIVATE absl::strings absl::flat_hash_map nlohmann_json::nlohmann_json)
