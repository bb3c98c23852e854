tutti_library(world PUBLIC Tutti::sim Tutti::report Tutti::wire absl::btree absl::flat_hash_map absl::inlined_vector PRIVATE absl::strings)
