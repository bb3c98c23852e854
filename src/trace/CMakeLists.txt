tutti_library(trace PUBLIC Tutti::record Tutti::report PRIVATE absl::strings absl::flat_hash_map nlohmann_json::nlohmann_json)
