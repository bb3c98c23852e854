tutti_library(verify PUBLIC Tutti::collective PRIVATE absl::flat_hash_map)
