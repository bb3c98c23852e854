tutti_library(record PUBLIC Tutti::record_file Tutti::world)
