tutti_library(world PUBLIC Tutti::sim Tutti::report Tutti::wire absl::btree absl::inlined_vector PRIVATE absl::strings)
