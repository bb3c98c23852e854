tutti_library(sim PUBLIC Tutti::collective Tutti::support $<TARGET_NAME_IF_EXISTS:tutti_platform>)
