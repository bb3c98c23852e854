tutti_library(learn PUBLIC Tutti::select PRIVATE nlohmann_json::nlohmann_json)
