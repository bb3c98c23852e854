tutti_library(search PUBLIC Tutti::select Tutti::sim PRIVATE absl::flat_hash_map absl::strings)
target_compile_options(tutti_search PRIVATE ${TUTTI_HOT_OPTIONS})
