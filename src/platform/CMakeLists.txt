tutti_library(platform PUBLIC Tutti::support PRIVATE pugixml::pugixml tomlplusplus::tomlplusplus absl::strings ${YAML_CPP_LIBRARIES})
file(GLOB machines CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/platforms/*.toml)
tutti_embed(tutti_platform built_in_machines ${machines})
