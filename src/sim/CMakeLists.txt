tutti_library(sim PUBLIC Tutti::collective Tutti::platform)
target_compile_options(tutti_sim PRIVATE ${TUTTI_HOT_OPTIONS})
