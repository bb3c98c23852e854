tutti_library(native PUBLIC Tutti::calibrate Tutti::select PRIVATE absl::strings ${CMAKE_DL_LIBS})
