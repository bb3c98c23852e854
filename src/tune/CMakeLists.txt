tutti_library(tune PUBLIC Tutti::search Tutti::calibrate Tutti::report
  PRIVATE absl::strings nlohmann_json::nlohmann_json)
