tutti_library(report PUBLIC Tutti::collective PRIVATE nlohmann_json::nlohmann_json)
