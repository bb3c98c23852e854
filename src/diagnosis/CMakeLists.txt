tutti_library(diagnosis PUBLIC Tutti::world Tutti::report)
target_compile_options(tutti_diagnosis PRIVATE ${TUTTI_HOT_OPTIONS})
