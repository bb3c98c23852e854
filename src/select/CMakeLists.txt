tutti_library(select PUBLIC Tutti::collective
  PRIVATE absl::strings nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
file(GLOB rule_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/*.toml)
tutti_embed(tutti_select built_in_rule_files ${rule_files})
