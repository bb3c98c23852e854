tutti_library(collective PUBLIC Tutti::support PRIVATE absl::strings)
