tutti_library(verify PUBLIC Tutti::collective Tutti::select absl::flat_hash_map)
