tutti_library(sweep PUBLIC Tutti::platform PRIVATE Tutti::report nlohmann_json::nlohmann_json absl::strings)
