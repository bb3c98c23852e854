tutti_library(native PUBLIC Tutti::calibrate Tutti::select PRIVATE Tutti::learn absl::strings ${CMAKE_DL_LIBS})
