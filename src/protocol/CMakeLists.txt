tutti_library(protocol PUBLIC Tutti::reduction Tutti::denoise)
set_target_properties(tutti_protocol PROPERTIES TUTTI_PRELOADED ON)
