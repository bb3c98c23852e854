tutti_library(report PUBLIC Tutti::collective PRIVATE absl::strings nlohmann_json::nlohmann_json)
