tutti_library(world PUBLIC Tutti::sim Tutti::protocol absl::btree absl::flat_hash_map absl::inlined_vector
  PRIVATE absl::strings PkgConfig::LIBDW)
target_compile_options(tutti_world PRIVATE ${TUTTI_HOT_OPTIONS})
