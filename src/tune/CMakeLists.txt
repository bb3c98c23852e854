tutti_library(tune PUBLIC Tutti::select Tutti::sim Tutti::calibrate Tutti::report
  PRIVATE absl::strings nlohmann_json::nlohmann_json)
