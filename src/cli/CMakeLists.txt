file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(tutti ${sources})
set_target_properties(tutti PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(tutti PRIVATE TUTTI_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and CLI11 is slow to optimise. But the linker may use these copies of the standard templates
# everywhere, so a release does not go below -O1.
target_compile_options(tutti PRIVATE $<IF:$<CONFIG:Release>,-O1,-O0>)
target_link_libraries(tutti PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json absl::strings)
foreach(library collective select verify platform sim report world trace calibrate native tune)
  target_link_libraries(tutti PRIVATE Tutti::${library})
endforeach()
