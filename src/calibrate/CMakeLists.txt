find_package(Boost CONFIG REQUIRED)
tutti_library(calibrate PUBLIC Tutti::collective PRIVATE Boost::headers absl::strings)
