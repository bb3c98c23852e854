tutti_library(sim PUBLIC Tutti::collective Tutti::platform)
